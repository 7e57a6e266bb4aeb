"""Options, exit statuses, check and bench."""

import pytest
from support import write_model


@pytest.mark.parametrize(
    "arguments",
    [
        [],
        ["fly", "model.ini"],
        ["check"],
        ["check", "model.ini", "--colour"],
        ["check", "model.ini", "--threads", "0"],
        ["check", "model.ini", "--threads", "2", "--threads", "3"],
        ["check", "model.ini", "--set", "batch_size=4"],
        ["bench", "model.ini", "--steps", "many"],
    ],
)
def test_bad_usage_is_status_2(tool, arguments):
    write_model()
    result = tool.run(*arguments, status=2)
    assert result.stderr and not result.stdout


def test_help_lists_commands_and_options(tool):
    assert "bench" in tool.run("--help").stdout
    assert "--steps" in tool.run("bench", "--help").stdout


def test_check_counts_parameters_after_set(tool):
    settings = ["--set", "OUT.unit=5", "--set", "out.trainable=false"]
    (report,) = tool.json("check", *settings, write_model())
    assert (report["parameters"], report["trainable_parameters"]) == (4 * 5 + 5, 0)


def test_set_suggests_the_nearest_section_and_key(tool):
    assert "did you mean input" in tool.error("check", write_model(), "--set", "inpt.unit=5")
    assert "did you mean path" in tool.error("check", "model.ini", "--set", "train_set.paht=x")


@pytest.mark.parametrize("mode", [[], ["--predict"]])
def test_bench_reports_time_and_memory(tool, mode):
    (report,) = tool.json("bench", write_model(), "--steps", 3, *mode)
    assert report["step_ms"] > 0 and report["peak_rss_mb"] > 1 and report["planned_bytes"] > 0


def test_results_that_cannot_be_printed_are_a_failure(tool):
    with open("/dev/full", "w") as full:
        assert "standard output" in tool.error("check", write_model(), stdout=full)
