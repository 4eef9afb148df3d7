"""The code on a page of the manual runs, from top to bottom."""

import re

import pytest


@pytest.mark.parametrize(
    "page, needs",
    [("python.md", "numpy"), ("python-gpu.md", "sionna.phy"), ("gnuradio.md", "gnuradio.gr")],  # Sionna brings torch.
)
def test_a_page_runs(root, monkeypatch, page, needs):
    pytest.importorskip(needs)
    monkeypatch.chdir(root)
    examples = re.findall(r"```python\n(.*?)```", (root / "docs" / page).read_text(), re.DOTALL)
    assert examples
    exec(compile("\n".join(examples), page, "exec"), {})
