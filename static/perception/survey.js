// Show a resident one pair after another.

import { json } from "../site/http.js";

// The server refuses a vote that comes sooner than anyone could have looked.
const LOOKING_MS = 600;
const byId = (id) => document.getElementById(id);
const address = byId("survey").dataset.pairs;
const buttons = [...byId("ballot").querySelectorAll("button")];
let ticket = null;

async function show(pair) {
  ticket = pair.ticket;
  await Promise.all(pair.photos.map(({ image, credit }, at) => {
    buttons[at].querySelector("small").textContent = credit;
    return Object.assign(buttons[at].querySelector("img"), { src: image }).decode().catch(() => {
      ticket = null;
      throw new Error("A photo did not load. Skip this pair.");
    });
  }));
  byId("ballot").hidden = !ticket;
  byId("status").textContent = ticket
    ? `Tap a photo. Pair ${pair.answered + 1} of up to ${pair.most}.`
    : `That was the last pair. Thank you for your ${pair.answered} answers!`;
  await new Promise((done) => setTimeout(done, LOOKING_MS));
}

async function advance(winner) {
  const focused = document.activeElement;
  for (const button of buttons) button.disabled = true;
  byId("problem").hidden = true;
  try {
    await show(await json(address, winner && { body: { ticket, winner } }));
  } catch (error) {
    const known = { 404: "This survey has been closed. Thank you.", 429: "Many answers have come from your network. Please try again later." };
    Object.assign(byId("problem"), { hidden: false, textContent: known[error.status] ?? error.message });
  }
  for (const button of buttons) button.disabled = Boolean(button.dataset.winner) && !ticket;
  focused?.focus();
}

for (const button of buttons) button.onclick = () => advance(button.dataset.winner);
advance();
