// Lists a check's findings, and moves the time axis to the selected one.

import { axis, revealInterval } from "web/axis.js";
import { h, verdictMark, withCodeSpans } from "web/dom.js";
import { showNumber } from "web/format.js";
import { linkTo, paginate, route, setChoice } from "web/state.js";

/** @import { Check, Finding } from "web/data.js" */

/**
 * For each kind of finding, in the order of the list, its verdict and its
 * label.
 * @type {Record<string, [string, string]>}
 */
const FINDING_KINDS = {
  violation: ["fail", ""],
  doubt: ["inconclusive", ""],
  closest: ["none", "least margin "],
};

/**
 * Returns a check's findings in order, without a least margin that repeats a
 * violation.
 * @param {Check} check
 * @returns {Finding[]}
 */
function findingsOf(check) {
  const isRepeat = (/** @type {Finding} */ finding) =>
    check.findings.some(
      (other) =>
        other.kind === "violation" &&
        other.start === finding.start &&
        other.substream === finding.substream,
    );
  const rank = (/** @type {Finding} */ finding) =>
    Object.keys(FINDING_KINDS).indexOf(finding.kind);
  return check.findings
    .filter((finding) => finding.kind !== "closest" || !isRepeat(finding))
    .sort((one, other) => rank(one) - rank(other));
}

/**
 * Returns the finding that the address names, or else the first.
 * @param {Check} check
 * @returns {Finding | undefined}
 */
export function selectedFinding(check) {
  return findingsOf(check)[Number(route().at ?? 0)];
}

/**
 * Returns the steps of the instance that a finding is about.
 * @param {Check} check
 * @param {Finding} finding
 */
export function stepsOf(check, finding) {
  const passages =
    check.breakdown?.substreams.find(
      (substream) => substream.substream === finding.substream,
    )?.instances?.passages ?? [];
  const matching = passages.filter(
    (passage) => passage.triggered === finding.start,
  );
  const peers = check.findings.filter(
    (candidate) =>
      candidate.kind === finding.kind &&
      candidate.start === finding.start &&
      candidate.substream === finding.substream,
  );
  const fate = finding.kind === "violation" ? "fail" : "inconclusive";
  // The instance with the least margin may have ended in any way.
  const ends = matching.filter(
    (passage) => finding.kind === "closest" || passage.fate === fate,
  );
  const last = ends.sort((one, other) => one.number - other.number)[
    peers.indexOf(finding)
  ];
  return matching.filter((passage) => passage.number === last?.number);
}

/**
 * Brings the selected finding into view, with all that decided it.
 * @param {Check} check
 */
export function revealFinding(check) {
  const finding = selectedFinding(check);
  setChoice("key", null, false);
  if (!finding) return;
  const steps = stepsOf(check, finding).map((passage) => passage.until);
  const isWhole = /^(initially|goal|finally) /.test(
    check.breakdown?.lines[0]?.text ?? "",
  );
  const end = Math.max(
    finding.end + (steps.length || isWhole ? 0 : (check.breakdown?.ahead ?? 0)),
    ...steps,
  );
  const behind = check.breakdown?.behind ?? 0;
  const fallback = end - finding.start > 1 ? 0 : axis.length / 100;
  revealInterval(
    finding.start,
    end,
    isWhole ? axis.length : behind > 1 ? 3 * behind : fallback,
  );
}

/**
 * Goes to the next finding if `side` is 1, or to the one before if it is -1.
 * @param {Check} check
 * @param {number} side
 */
export function stepToFinding(check, side) {
  const count = findingsOf(check).length;
  const at = route().at;
  if (!count) return;
  // With none selected, the next is the first and the one before is the last.
  const current = at === undefined ? -Math.max(side, 0) : Number(at);
  const next = (current + side + count) % count;
  location.hash = linkTo({ ...route(), check: check.id, at: String(next) });
}

/** @param {Check} check */
export function findingList(check) {
  const findings = findingsOf(check);
  const selected = selectedFinding(check);
  const [shown, more] = paginate(
    `more-findings-${check.id}`,
    findings,
    Math.max(3, findings.indexOf(/** @type {Finding} */ (selected)) + 1),
  );
  const items = [
    ...new Set([
      ...shown,
      ...findings.filter((finding) => finding.kind === "closest"),
    ]),
  ].map((finding) => {
    const index = findings.indexOf(finding);
    // A value that broke a limit could seem to keep it if it were rounded.
    const text =
      check.verdict === "fail"
        ? finding.text
        : finding.text.replace(/(?<== )-?\d+\.\d{7,}(?=,|\)|$)/g, (number) =>
            showNumber(Number(number), 7),
          );
    const [verdict, label] = FINDING_KINDS[finding.kind];
    const href = linkTo({ ...route(), check: check.id, at: String(index) });
    const onclick = () => location.hash === href && revealFinding(check);
    return h(
      "li",
      {},
      h(
        "a",
        {
          href,
          id: `finding-${index}`,
          "aria-current": finding === selected && "true",
          onclick,
        },
        verdictMark(verdict),
        " ",
        label,
        withCodeSpans(text),
      ),
    );
  });
  const listed = findings.filter(
    (finding) => finding.kind === "violation",
  ).length;
  const rest =
    listed > 0 &&
    check.violations > listed &&
    h(
      "span",
      { class: "muted" },
      ` The first ${listed} of ${check.violations} violations are listed.`,
    );
  return (
    findings.length > 0 && [h("ol", { class: "findings" }, items), more, rest]
  );
}
