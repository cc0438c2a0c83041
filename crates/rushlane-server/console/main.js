// The entry point. Each address starts a visit, which reads and draws its view until the next one starts.

import { startVisit } from "./app/visit.js";

addEventListener("hashchange", startVisit);
addEventListener("restart", startVisit);
startVisit();
