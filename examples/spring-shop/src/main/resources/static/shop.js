/* global document */

const PRODUCT = "api/products/moutai";
const STATES = { held: "Awaiting payment", confirmed: "Paid", expired: "Lapsed", released: "Cancelled", refunded: "Refunded" };
const REFUSALS = {
  sold_out: "Sold out. A bottle comes back if its buyer does not pay in time.",
  limit_reached: "You already have a bottle.",
  busy: "The shop is busy, and nothing was ordered. Please try again.",
  expired: "Your hold has lapsed.",
};

const element = (id) => document.getElementById(id);
const user = () => element("user").value.trim();
const say = (text) => (element("message").textContent = text);
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Returns the shop's JSON, or null if the request should be sent again. */
async function send(method, path, body) {
  try {
    const headers = { "Content-Type": "application/json" };
    const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(10_000) };
    const response = await fetch(PRODUCT + path, options);
    return response.status >= 500 || [408, 429].includes(response.status) ? null : await response.json();
  } catch {
    return null;
  }
}

/** The attempt is stored until its result is known, so that a reload continues with the same order id. */
async function buy(attempt, isResumed) {
  const path = `/orders/${attempt.order}`;
  const body = { user: attempt.user };
  sessionStorage.setItem("attempt", JSON.stringify(attempt));
  element("buy").disabled = true;
  say("Ordering…");
  let answer = isResumed ? null : await send("PUT", path, body);
  while (answer === null || answer.result === "unknown") {
    // The order may have won, so the page must not say that it failed.
    say("We are checking your order…");
    await pause(500 + Math.random() * 1000);
    answer = await send("POST", `${path}/settle`, body);
  }
  sessionStorage.removeItem("attempt");
  element("buy").disabled = false;
  if (answer.result === "won") say("A bottle is held for you. Pay before the hold lapses.");
  else say(REFUSALS[answer.reason] ?? `Nothing was ordered: ${answer.reason ?? answer.detail}`);
}

/** Acts as the payment provider, which repeats its notice until the shop accepts it. */
async function pay(order) {
  say("Confirming your payment…");
  let receipt;
  while (!(receipt = await send("POST", `/orders/${encodeURIComponent(order)}/payment`))) await pause(1000);
  const texts = { KEPT: "Paid. The bottle is yours.", RETURNED: "Your payment came too late, so we have returned it." };
  say(texts[receipt.payment] ?? receipt.detail);
}

function describe(order) {
  if (order.state === "held") {
    return `${STATES.held}, ${Math.max(0, Math.ceil((Date.parse(order.expiresAt) - Date.now()) / 1000))} s left`;
  }
  return (STATES[order.state] ?? order.state) + (order.payment === "RETURNED" ? ", money returned" : "");
}

/** Updates the rows in place, because replacing a button would lose a click or the keyboard's focus. */
function showOrders(orders) {
  const { rows } = element("orders");
  while (rows.length > orders.length) rows[0].remove();
  while (rows.length < orders.length) element("orders").prepend(element("order").content.cloneNode(true));
  orders.forEach((order, index) => {
    // textContent keeps a buyer's name from being read as HTML.
    [order.id.slice(0, 8), order.user, describe(order)].forEach((text, cell) => (rows[index].cells[cell].textContent = text));
    const button = rows[index].querySelector("button");
    button.hidden = order.payment !== null || !["held", "expired"].includes(order.state);
    button.textContent = order.state === "held" ? "Pay" : "Pay late";
    button.onclick = () => pay(order.id);
  });
}

async function refreshStock() {
  const stock = await send("GET", "/stock");
  for (const name of ["available", "held", "sold"]) element(name).textContent = stock?.[name] ?? "–";
}

async function refreshOrders() {
  const name = user();
  const orders = name ? await send("GET", `/orders?user=${encodeURIComponent(name)}`) : [];
  if (Array.isArray(orders) && name === user()) showOrders(orders);
}

async function poll(refresh) {
  for (;;) {
    await refresh();
    await pause(500);
  }
}

element("user").value = sessionStorage.getItem("user") ?? "";
element("user").addEventListener("input", () => {
  sessionStorage.setItem("user", user());
  showOrders([]);
  say("");
});
document.querySelector("form").addEventListener("submit", (event) => {
  event.preventDefault();
  buy({ order: crypto.randomUUID(), user: user() }, false);
});
const unfinished = sessionStorage.getItem("attempt");
if (unfinished) buy(JSON.parse(unfinished), true);
poll(refreshStock);
poll(refreshOrders);
