import subprocess

from tests.support import cli, make_data


def test_the_table_of_several_sets_compiles(tmp_path):
    for name in ("A&B", "100%_#2", *"CDEFG"):
        make_data(tmp_path / "data" / name, 3)
    places = "data/{set}/images", "--masks", "data/{set}/masks"
    cli("run", *places, "--method", "ft", "--method", "gs[area=200]", "--report", "report")
    body = r"\begin{document}\input{report/summary.tex}\end{document}"
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\textwidth=6.875in\parindent=0pt" + body)
    subprocess.run(["pdflatex", "-halt-on-error", "paper.tex"], check=True, stdin=subprocess.DEVNULL)
    assert "Overfull" not in (tmp_path / "paper.log").read_text(errors="replace")
    assert (tmp_path / "paper.pdf").read_bytes().startswith(b"%PDF")
