// A comparison as elements: the verdict, the concepts' bars, similar pairs and the agents' reasoning.

import { el } from "../site/dom.js";

const LARGEST_SHOWN = 10;
const signed = (value, digits) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(digits)}`;
const number = (text, extra = "") => el("td", { class: `number ${extra}` }, text);

function verdict({ sentence, probability, calibration }) {
  // No model is certain, so rounding must not say that it is.
  const left = Math.min(99, Math.max(1, Math.round(100 * probability)));
  return el("section", { class: "card verdict" },
    el("h2", {}, sentence),
    el("div", { class: "odds" },
      el("b", { class: "left" }, `Left ${left}%`),
      el("div", { class: "split" }, el("span", { style: { width: `${left}%` } })),
      el("b", { class: "right" }, `Right ${100 - left}%`)),
    el("small", {}, "The chance that someone who has to choose picks each photo. ",
      !calibration.is_calibrated && el("span", { class: "badge warning" }, "not calibrated on votes")));
}

function bar(contribution, largest) {
  const style = { width: `${largest && (50 * Math.abs(contribution)) / largest}%` };
  return el("td", { class: "pull" }, el("div", {}, el("span", { class: contribution > 0 ? "left" : "right", style })));
}

function conceptTable({ concepts, margin }, shown) {
  const rest = concepts.slice(shown);
  const restSum = rest.reduce((sum, { contribution }) => sum + contribution, 0);
  const largest = Math.max(Math.abs(concepts[0].contribution), Math.abs(restSum));
  const row = ({ name, description, left, right, weight, contribution }) =>
    el("tr", {}, el("th", { scope: "row" }, name, el("small", {}, description)), number(left.toFixed(1), "left"), number(right.toFixed(1), "right"),
      number(signed(weight, 3)), bar(contribution, largest), number(signed(contribution, 2)));
  const headings = [["Concept"], ["Left", "number"], ["Right", "number"], ["Weight", "number"], ["◂ for left · for right ▸", "pull"], ["Adds", "number"]];
  const summed = (label, value, drawn) => el("tr", {}, el("th", { scope: "row", colspan: 4 }, label), drawn, number(signed(value, 2)));
  return el("table", { class: "contributions" },
    el("thead", {}, el("tr", {}, headings.map(([text, kind]) => el("th", { class: kind }, text)))),
    el("tbody", {}, concepts.slice(0, shown).map(row), rest.length > 0 && summed(`The other ${rest.length} together`, restSum, bar(restSum, largest))),
    el("tfoot", {}, summed("Margin", margin, el("td", { class: "pull" }))));
}

function reasons(comparison) {
  const count = comparison.concepts.length;
  const table = el("div", {}, conceptTable(comparison, LARGEST_SHOWN));
  const onchange = ({ target }) => table.replaceChildren(conceptTable(comparison, target.checked ? count : LARGEST_SHOWN));
  return el("section", { class: "card" },
    el("h2", {}, "Why"),
    el("p", { class: "muted" }, "A model scores each photo from 1 to 10 on how much it resembles each concept, and can be wrong. The difference times the weight is what the concept adds to the margin."),
    table,
    count > LARGEST_SHOWN && el("label", { class: "check" }, el("input", { type: "checkbox", onchange }), `Show all ${count} concepts`));
}

function judgedPair(pair) {
  const photo = (side) => el("img", { src: `${pair[side].image}?size=small`, alt: `Photo ${pair[side].id}`, class: pair.winner === side && `wins ${side}` });
  const credits = [...new Set([pair.left.credit, pair.right.credit])];
  const judged = pair.winner === "equal" ? "Judged equal" : `People put the ${pair.winner} higher`;
  return el("figure", {}, photo("left"), photo("right"), el("figcaption", { class: "muted" }, [judged, pair.collection, ...credits].filter(Boolean).join(" · ")));
}

export function resultView(comparison) {
  const { similar, transcript } = comparison;
  return [
    verdict(comparison),
    reasons(comparison),
    similar.length && el("section", { class: "card" }, el("h2", {}, "Similar pairs that people judged"), el("div", { class: "judged" }, similar.map(judgedPair))),
    transcript.length && el("section", { class: "card transcript" },
      el("h2", {}, "The agents' reasoning ", el("span", { class: "badge" }, "machine-written")),
      transcript.map(({ role, text }) => [el("h3", {}, role), el("p", {}, text)])),
  ].filter(Boolean);
}

export const basisView = ({ summary, concept_source: source, caveat, report }) => [
  el("p", { class: "notice warning" }, caveat),
  el("p", {}, `${summary} ${source} `, el("a", { href: report }, "Full report")),
];
