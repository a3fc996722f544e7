"""The ledger as a page of Markdown."""

from collections import Counter
from itertools import groupby

from .ledger import Claim, Value
from .verify import Ledger

_INTRODUCTION = """\
# Errata

Every numbered equation, figure and claim of the two papers, with a status computed from the numbers
beside it. `make errata` writes this page from the ledger that `sgen verify` runs.

- A. Priel and I. Kanter, *Time series generation by recurrent neural networks*.
- F. Leisch, A. Trapletti and K. Hornik, *Stationarity and stability of autoregressive neural
  network processes*.

Our copies are scans without the figures, so a misprint may be the scan's, and figures are
recomputed from their captions. Each entry says only what was computed, and with which parameters.
A number meets a measurement within a tolerance fixed beforehand, plus four standard errors.

| Status | Meaning |
|---|---|
| holds | The printed form meets the measurement. |
| holds in a limit | The corrected form meets it, and the printed one's error shrinks as stated. |
| misprint | It misses, and meets the measurement once a slip of typesetting is mended. |
| contradicted | It misses, and the corrected form meets it. |
| inconclusive | Neither form meets it. This fails `sgen verify`. |
"""


def shown(value: Value | None, digits: int = 6) -> str:
    """Return a prediction or a measurement as short text."""
    return value or "" if isinstance(value, str | None) else f"{value:.{digits}g}"


def measured(claim: Claim, digits: int = 6) -> str:
    """Return a claim's measurement, with its standard error if it has one."""
    if claim.error:
        return f"{shown(claim.measured, 4)} +- {claim.error:.1g}"
    return shown(claim.measured, digits)


def tally(claims: tuple[Claim, ...]) -> str:
    """Return how many claims have each status."""
    counts = Counter(claim.status for claim in claims).most_common()
    return ", ".join(f"{status}: {count}" for status, count in counts)


def errata_page(ledger: Ledger) -> str:
    """Return the page. Its links lead from ``docs/`` to ``notebooks/``."""
    lines = [_INTRODUCTION]
    for paper, group in groupby(ledger.claims, lambda claim: claim.paper):
        claims = tuple(group)
        lines += [f"## {paper}", "", f"{len(claims)} claims ({tally(claims)}).", ""]
        lines += ["| Where | The paper says | Status | Correction | Evidence | Notebook |"]
        lines += ["|---" * 6 + "|", *map(_row, claims), ""]
    return "\n".join(lines)


def _row(claim: Claim) -> str:
    numbers = [f"printed {shown(claim.printed)}"]
    if claim.corrected is not None:
        numbers.append(f"corrected {shown(claim.corrected)}")
    numbers.append(f"measured {measured(claim)}")
    evidence = f"{claim.quantity} ({claim.parameters}): {', '.join(numbers)}."
    if (limit := claim.limit) is not None:
        evidence += (
            f" The error falls as the power {limit.measured_rate:.2f} of {limit.variable}"
            f" (stated: {limit.rate:g})."
        )
    status = claim.status if claim.status == "holds" else f"**{claim.status}**"
    link = f"[{claim.notebook[:2]}](../notebooks/{claim.notebook}.ipynb)"
    texts = (claim.where, claim.says, claim.correction, evidence)
    where, says, correction, evidence = (
        text.translate({ord(c): "\\" + c for c in "|*<"}) for text in texts
    )
    return f"| {where} | {says} | {status} | {correction} | {evidence} | {link} |"
