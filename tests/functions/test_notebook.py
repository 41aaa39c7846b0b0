import pytest

from tests.notebook import kernel


@pytest.mark.slow
def test_a_cells_function_is_swept_with_a_bar_and_a_summary():
    with kernel() as cell:
        cell("import dataclasses, triptych\n@dataclasses.dataclass\nclass Out:\n    loss: float")
        cell("def simulate(n, seed): return Out(n + seed)")
        *bars, summary = cell(
            "results = triptych.sweep(simulate, n=[10, 100], seed=range(20))\nresults"
        )
        assert '<progress value="1.000">' in bars[-1] and "40/40 points" in bars[-1]
        assert "The lowest loss is" in summary and "<table>" in summary
        cell(
            "assert results.frame('results').groupby('job_n').loss.mean().tolist() == [19.5, 109.5]"
        )
        wider = (
            "triptych.sweep(simulate, n=[10, 100], seed=range(21), "
            "executor='inline').frame().loss[0]"
        )
        assert "2 tasks computed, 40 from the store" in cell(wider)[-2]
        cell("def simulate(n, seed): return Out(-n)")
        assert "-10" in cell(wider)[-1]
