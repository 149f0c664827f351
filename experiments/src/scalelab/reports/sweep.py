"""A sweep in words, and in the terminal."""

import shlex
from collections import Counter, defaultdict

from rich.console import Console
from rich.table import Table
from rich.text import Text

from scalelab.reports.paths import printable, short_path
from scalelab.runs.kinds.pipeline import warning_headlines
from scalelab.runs.kinds.sweep import best_trials
from scalelab.runs.params import flatten, format_params, format_value
from scalelab.runs.store import PAGE_FILE, Record, Run
from scalelab.runs.sweep import TRIALS_FILE, Ranking, Setting, Summary, summary_of
from scalelab.tables.wording import count, suggest

FLATTERY = (
    "A score that was used for choosing flatters the winner. Before you quote it, "
    "score that setting on rows that the sweep has not seen."
)
_MOST_ROWS, _MOST_NAMED = 10, 3


def figure(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:z,.4f}" if value == 0 or 0.001 <= abs(value) < 100 else f"{value:,.5g}"


def label(setting: Setting) -> str:
    return format_params(setting.params) or "the one setting"


def verdict(ranking: Ranking) -> str:
    tested = ranking.settings[0].tested
    quoted = f" On other rows, which had no part in the choice, it scores {figure(tested)}."
    return (_choice(ranking) + quoted * (tested is not None and len(ranking.settings) > 1)).strip()


def _choice(ranking: Ranking) -> str:
    best, *others = ranking.settings
    if ranking.verdict is None:
        return "No trial gave a score."
    if ranking.verdict == "only_setting":
        return f"Only {label(best)} gave a score." if others else ""
    winner, lead = f"Best: {label(best)}.", figure(ranking.lead)
    if ranking.lead == 0 and best.scores == others[0].scores:
        return f"No best: {label(best)} and {label(others[0])} gave the same scores."
    if ranking.verdict == "one_seed":
        unknown = "With one seed there is no telling whether that is noise: sweep several."
        return f"{winner} It leads by {lead}. {unknown}" if lead else f"{winner} {unknown}"
    if ranking.verdict == "no_spread":
        return f"{winner} It leads by {lead}, but the seeds changed nothing: the noise is unknown."
    interval = f"{lead} ± {figure(ranking.margin)}" if ranking.margin is not None else lead
    if ranking.verdict == "clear":
        return f"{winner} Its lead, {interval}, is more than the noise between seeds."
    close = [label(setting) for setting in others if setting.is_close]
    more = f" and {len(close) - _MOST_NAMED} more" if len(close) > _MOST_NAMED else ""
    size = f" ({interval})" if others[0].is_close and interval else ""
    return (
        f"{winner} Its lead{size} over {'; '.join(close[:_MOST_NAMED])}{more} is within the noise."
    )


def remarks(record: Record, summary: Summary) -> list[str]:
    """What the reader must know to trust the ranking."""
    lines, asked = list(record.get("notes", ())), record["settings"]["metric"]
    if summary.metric is None:
        return [*lines, "No trial gave a metric, so there is nothing to rank."]
    if asked not in (None, summary.metric):
        known = {key for trial in record["trials"] for key in flatten(trial["metrics"])}
        lines.append(f"No trial has the metric {asked!r}. {suggest(asked, sorted(known))}")
    if summary.is_goal_assumed:
        lines.append(f"Ranked with a higher {summary.metric} as better. If not, add GOAL=min.")
    elif asked is None and summary.metric != "score":
        better = "higher" if summary.goal == "max" else "lower"
        lines.append(f"Ranked by {summary.metric}, {better} first. METRIC= chooses another.")
    scored = [ranking for ranking in summary.rankings if ranking.verdict]
    if "project" in record["settings"] and _has_no_effect(record):
        lines.append("Every trial of a dataset gave the same outputs: do the nodes use these keys?")
    if any(setting.missing and setting.scores for each in scored for setting in each.settings):
        lines.append("A setting that gave no score on some seeds is ranked below the rest.")
    if any(len(ranking.settings) > 1 for ranking in scored):
        if len(scored) > 1:
            first, wins = Counter(label(each.settings[0]) for each in scored).most_common(1)[0]
            lines += [f"{first} is first on {wins} of {len(scored)} datasets."] * (wins > 1)
        lines += [FLATTERY] * any(ranking.settings[0].tested is None for ranking in scored)
    warnings = warning_headlines(best_trials(record), is_named=len(summary.rankings) > 1)
    return lines + [f"Warning: {each.detail}" for each in warnings]


def tally(record: Record) -> str:
    failed = sum(trial["status"] == "failed" for trial in record["trials"])
    return count(len(record["trials"]), "trial") + (f", {failed} failed" if failed else "")


def show_sweep(console: Console, run: Run) -> None:
    record, summary = run.record, summary_of(run.record)
    for ranking in summary.rankings if summary.metric else ():
        console.print(printable(f"{ranking.dataset}: {ranking.metric}"), style="bold")
        if ranking.verdict:
            console.print(_table(ranking))
        if (hidden := len(ranking.settings) - _MOST_ROWS) > 0:
            console.print(f"  and {hidden:,} more, in the page")
        console.print(printable(f"{verdict(ranking)}\n".lstrip()), soft_wrap=True)
    for line in remarks(record, summary):
        console.print(printable(line), soft_wrap=True)
    console.print(f"{tally(record)}: {short_path(run.folder / TRIALS_FILE)}", soft_wrap=True)
    console.print(f"Page: {short_path(run.folder / PAGE_FILE)}", soft_wrap=True)
    winners = [trial for ranking in summary.rankings for trial in ranking.settings[0].trials]
    if "project" in record["settings"] and winners:
        command = f"make restore RUN={shlex.quote(run.name or run.folder.name)} TRIAL={winners[0]}"
        console.print(f"To use a trial's outputs: {command}", soft_wrap=True)


def show_failed_trials(console: Console, run: Run) -> None:
    """One message a cause: a bad value fails on every seed."""
    by_error = defaultdict(list)
    for trial in run.record["trials"]:
        if trial["status"] == "failed":
            by_error[trial["error"]].append(trial)
    for error, (first, *rest) in by_error.items():
        who = f"Trial {first['trial']} ({first['dataset']} {format_params(first['params'])})"
        heading = printable(f"{who}{f' and {len(rest)} more' if rest else ''} failed: ")
        console.print(Text.assemble((heading, "red"), printable(error)), soft_wrap=True)
        if first["log"] and not first.get("bad_input"):
            console.print(f"  Log: {short_path(run.folder / first['log'])}", soft_wrap=True)


def _has_no_effect(record: Record) -> bool:
    finished = [trial for trial in record["trials"] if trial["status"] != "failed"]
    results = {repr((each["dataset"], each["outputs"], each["metrics"])) for each in finished}
    return len(finished) > len(results) == len({trial["dataset"] for trial in finished})


def _table(ranking: Ranking) -> Table:
    table = Table(box=None, padding=(0, 0, 0, 2))
    for key in ranking.settings[0].params:
        table.add_column(Text(printable(key)), overflow="fold")
    tested = ["other rows"] * (ranking.settings[0].tested is not None)
    for heading in ("mean", "spread", *tested, "seeds", "trials"):
        table.add_column(heading, justify="right", no_wrap=True)
    for setting in ranking.settings[:_MOST_ROWS]:
        values = [printable(format_value(value)) for value in setting.params.values()]
        seeds = len(setting.scores)
        done = f"{seeds} of {seeds + setting.missing}" if setting.missing else str(seeds)
        trials = ",".join(map(str, setting.trials[:_MOST_NAMED])) + ",..." * (seeds > _MOST_NAMED)
        cells = [
            *values,
            figure(setting.mean),
            figure(setting.spread),
            *[figure(setting.tested)] * len(tested),
            done,
            trials,
        ]
        table.add_row(*map(Text, cells))
    return table
