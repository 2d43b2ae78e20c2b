import stat

from maxcosine.cli.output import opened


def test_a_private_file_stays_private_when_it_is_written_again(tmp_path):
    file = tmp_path / "out.csv"
    file.touch(0o600)
    with opened(file) as stream:
        stream.write("new")
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", 0o600)
