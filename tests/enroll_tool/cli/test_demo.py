import re

from click.testing import CliRunner

from enroll_tool.cli.main import main


def test_only_the_owner_with_the_password_is_admitted(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("LIPGATE_PASSPHRASE", raising=False)
    result = CliRunner().invoke(main, ["demo", "--save", "clips"])
    assert result.exit_code == 0, result.output
    assert re.findall(r"(.+):\n  (ADMITTED|REFUSED)", result.output) == [
        ('The owner mouths "open sesame"', "ADMITTED"),
        ('The owner mouths "let me in now"', "REFUSED"),
        ('A stranger mouths "open sesame"', "REFUSED"),
        ("A photo of the owner is waved", "REFUSED"),
        ("A screen replays the owner's visit", "REFUSED"),
    ]
    assert "faces are drawn" in result.output
    assert "lipgate enroll" in result.output
    saved = {folder.name: len(list(folder.iterdir())) for folder in tmp_path.glob("*/*")}
    assert saved == {"takes": 5, "decoys": 3, "visitors": 5}


def test_it_saves_over_nothing(tmp_path):
    result = CliRunner().invoke(main, ["demo", "--save", str(tmp_path)])
    assert result.exit_code == 2
    assert "exists" in result.output
