from click.testing import CliRunner

from device.access.roster import DoorMode, DoorRules, Retention
from device.link.keys import PrivateKey
from enroll_tool.cli.sign import command
from enroll_tool.site.site import Site


def sign(*arguments):
    return CliRunner().invoke(command, list(map(str, arguments)), env={"LIPGATE_PASSPHRASE": "pw"})


def test_it_needs_no_site_and_keeps_the_owners_words_as_text(tmp_path):
    result = sign(tmp_path / "Sign.HTML", "--operator", "Bo & <b>Ада</b> $door")
    page = (tmp_path / "Sign.HTML").read_text("utf-8")
    assert result.exit_code == 0 and "Bo &amp; &lt;b&gt;Ада&lt;/b&gt; $door" in page
    assert "Flashing light" in page and "Biometric notice" in page
    assert "<td>long, long</td><th>Not this time" in page
    assert "card" not in page and "http" not in page


def test_a_doors_sign_has_its_mode_and_the_sites_retention(tmp_path):
    site = Site.new(tmp_path / "site", "pw")
    site.add_door("Front", PrivateKey().public)
    with site.edit() as index:
        index.retention = Retention(event_days=30, profile_days=365)
        site.door("front").rules = DoorRules(DoorMode.CARD_AND_LIPS)
    sign(tmp_path / "sign.html", "--door", "front", "--site", tmp_path / "site")
    page = (tmp_path / "sign.html").read_text("utf-8")
    assert "<p>Front</p>" in page and "Show your card to the reader." in page
    assert "after 365 days unused. The log is kept for 30 days." in page


def test_it_writes_no_web_page_under_another_name(tmp_path):
    result = sign(tmp_path / "sign.pdf")
    assert (result.exit_code, list(tmp_path.iterdir())) == (2, [])
