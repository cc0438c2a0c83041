// Runs every topic in one process, so that they share one MongoDB, two instances and one browser.
// To run one topic: node --test crates/rushlane-cli/tests/browser/sales.js

import "./source.js";
import "./figures.js";
import "./dialogs.js";
import "./lost-answers.js";
import "./staleness.js";
import "./sales.js";
import "./spreadsheets.js";
import "./support-desk.js";
import "./wallets.js";
import "./health.js";
import "./keys.js";
import "./reach.js";
import "./demo.js";
// Later tests would have to share the machine with the background work on its thousands of books.
import "./scale.js";
