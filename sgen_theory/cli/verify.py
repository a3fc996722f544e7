"""``sgen verify``: the main job on one network, then every claim of both papers."""

import argparse
from itertools import groupby

import mpmath
import sympy

from ..claims.errata import errata_page, measured, shown, tally
from ..claims.headline import DIGITS, Headline, headline
from ..claims.ledger import Claim
from ..claims.verify import Ledger, section_names, verify
from ..core.display import text_table
from ..core.files import write_atomically
from .main import Output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Describe the command's arguments."""
    parser.add_argument("--seed", type=int, default=0, help="for starts and noise (default 0)")
    parser.add_argument(
        "--only", nargs="+", metavar="SECTION", help=f"some of: {', '.join(section_names())}"
    )
    parser.add_argument("--errata", metavar="OUT", help="also write the claims as Markdown")


def run(arguments: argparse.Namespace) -> Output:
    """Verify. The exit status is 1 if a prediction of ours misses its measurement."""
    ledger = verify(arguments.only, arguments.seed, progress=None)
    opening = headline(arguments.seed)
    if arguments.errata:
        write_atomically(arguments.errata, errata_page(ledger))
    failed = [claim.id for claim in ledger.claims if not claim.passed]
    failed += [] if opening.passed else ["the opening network"]
    closing = f"FAILED: {', '.join(failed)}" if failed else "All of our predictions passed."
    text = f"{_opening(opening)}\n\n{_claims(ledger)}\n\n{closing}"
    data = {"passed": not failed, "headline": opening, "claims": ledger.claims}
    return Output(data, text, 1 if failed else 0)


def _opening(opening: Headline) -> str:
    lines = [
        "Derived for x[t] = tanh(beta sum_j a cos(2 pi K j/N) x[t-j]), with g = beta/beta_c",
        "",
    ]
    for name, formula in opening.formulas:
        lines.append(f"  {name}:\n    {sympy.sstr(formula.lhs)} = {sympy.sstr(formula.rhs)}")
    rows = [
        (
            p.quantity,
            mpmath.nstr(p.predicted, DIGITS, strip_zeros=False),
            f"{p.simulated:.13g}",
            f"{p.difference:.0e}",
        )
        for p in opening.pairs
    ]
    table = text_table(rows, ("quantity", f"theory, {DIGITS} digits", "simulation", "apart"))
    return "\n".join([*lines, "", f"Evaluated and simulated for {opening.network}", "", table])


def _claims(ledger: Ledger) -> str:
    header = ("where", "claim", "printed", "corrected", "measured", "status", "check")
    parts = []
    for paper, claims in groupby(ledger.claims, lambda claim: claim.paper):
        rows = [_row(claim) for claim in claims]
        parts.append(f"{paper}\n\n{text_table(rows, header)}")
    summary = f"{len(ledger.claims)} claims ({tally(ledger.claims)})."
    return "\n\n".join([*parts, f"{summary} --errata OUT writes each one out in words."])


def _row(claim: Claim) -> tuple[str, ...]:
    name = claim.id.replace("_", " ").replace("-", " ")
    cells = claim.where, name, shown(claim.printed), shown(claim.corrected), measured(claim)
    short = (
        cell if len(cell) <= width else cell[: width - 2] + ".."
        for cell, width in zip(cells, (14, 28, 14, 12, 17), strict=True)
    )
    return *short, claim.status, "ok" if claim.passed else "FAILED"
