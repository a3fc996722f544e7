import io
import json

import pytest

import sgen_theory as sg
from sgen_theory.cli.main import main
from tests.support import DATA


@pytest.fixture
def sgen(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    newest_first = sg.dataset("airpassengers")[::-1] + 0.5
    newest_first.to_csv("air.csv", sep=";", decimal=",", date_format="%d.%m.%Y")

    def run(command):
        status = main(command.split())
        return status, *capsys.readouterr()

    return run


def test_fit_says_what_it_read_and_saves_the_model(sgen):
    status, out, err = sgen("fit air.csv --output model.json --hidden 0")
    assert (status, "season: 12 steps (from the dates)" in out) == (0, True)
    assert "144 values from column 'airpassengers'" in err
    assert "first 112.5 (1949-01-01), last 432.5 (1960-12-01); reversed the rows" in err
    assert sg.load("model.json") == sg.fit(sg.dataset("airpassengers") + 0.5, hidden=0)


def test_forecasts_from_a_series_and_from_its_model_agree(sgen):
    summary = json.loads(sgen("fit air.csv --output model.json --lags 1,12 --json")[1])
    assert (summary["series"]["count"], summary["lags"]) == (144, 12)
    direct = json.loads(sgen("forecast air.csv --steps 2 --lags 1,12 --json")[1])
    saved = json.loads(sgen("forecast model.json --steps 2 --json --output out.csv")[1])
    assert direct.pop("series") == summary["series"]
    assert direct == saved
    assert saved["times"] == ["1961-01-01", "1961-02-01"]
    assert sg.read_series("out.csv", "upper").tolist() == saved["upper"]


def test_a_later_history_brings_its_dates_and_may_end_in_empty_cells(sgen, tmp_path):
    sg.save(sg.linear([0.5]), "model.json")
    (tmp_path / "later.csv").write_text("year,v\n2001,8\n2002,4\n2003,\n")
    status, out, err = sgen("forecast model.json --steps 1 --history later.csv --json")
    assert (status, json.loads(out)["mean"], json.loads(out)["times"]) == (0, [2], [2003])
    assert "left out 1 empty values at the end" in err


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit air.csv --output air.csv", "overwrite the input"),
        ("fit air.csv --output m.json --column sales", "0 'month', 1 'airpassengers'"),
        ("fit air.csv --output m.json --lags x", "a list such as"),
        ("fit air.csv --output m.json --lags 500", "limit"),
        ("fit air.csv --output nowhere/m.json --hidden 0", "cannot write"),
        ("fit model.json --output m.json", "not a series"),
        ("forecast model.json --steps 2 --period 12", "--period is for a series"),
        ("forecast air.csv --steps 0", "steps"),
        ("forecast air.csv --steps 2 --level 95", "between 0 and 1"),
        ("forecast none.csv --steps 2", "cannot read"),
    ],
)
def test_bad_input_gets_one_message(sgen, command, message):
    sg.save(sg.linear([0.5]), "model.json")
    status, out, err = sgen(command)
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_standard_input_with_a_clock_change_and_a_fill_value(sgen, monkeypatch):
    text = (DATA / "tables" / "clock-change.csv").read_bytes().replace(b",53.9", b",-999.99")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(text)))
    out = json.loads(sgen("forecast - --steps 1 --lags 1 --hidden 0 --missing -999.99 --json")[1])
    assert (out["times"], out["series"]["gaps"]) == (["2024-11-03T23:00:00-05:00"], 1)


def test_simulate_reads_its_history_as_the_other_commands_do(sgen):
    sg.save(sg.linear([1]), "model.json")
    with open("two.csv", "w") as file:
        file.write("id,year,v\na,2002,5\na,2001,3\nb,2002,7\nb,2001,1\n")
    assert "'id'" in sgen("simulate model.json --steps 1 --history two.csv")[2]
    assert sgen("simulate model.json --steps 1 --history two.csv --select b")[1] == "7.0\n"


def test_two_seasons_and_values_below_zero(sgen, tmp_path):
    out = sgen("fit air.csv --output model.json --hidden 0 --period 3,12.5")[1]
    assert "3 steps (as asked) and 12.5 steps (as asked)" in out
    (tmp_path / "falling.csv").write_text("\n".join(str(40 - 2 * t + t % 2) for t in range(20)))
    floored, free = (
        json.loads(sgen(f"forecast falling.csv --steps 5 --json {option}")[1])["mean"][-1]
        for option in ("", "--allow-negative")
    )
    assert (floored, free) == pytest.approx((0, -7.5), abs=1)
