"""Messages name keywords in Python, and flags on the command line."""

import pytest
from click.testing import CliRunner

import recoverable
from recoverable.cli import main
from recoverable.support.spelling import spelled, using_flags


@pytest.mark.parametrize(
    ("message", "in_python"),
    [
        ("--by-arm needs a treatment", "`by_arm` needs a treatment"),
        ("raise --timeout, or --starts.", "raise `timeout`, or `starts`."),
        ("add --range wt=-4.5:50.", 'add range="wt=-4.5:50".'),
        ("(--cut age=40,50) or --long ID,TIME", '(cut="age=40,50") or long="ID,TIME"'),
        ('add --na "a b"=9; or not', "add na='\"a b\"=9'; or not"),
        ("add `--returns discard` to it", 'add returns="discard" to it'),
        ("pass --indicator R_Y=Y if so", 'pass indicators={"R_Y": "Y"} if so'),
        ("(--cut a=q4 --cut b=1,2)", '(cut=["a=q4", "b=1,2"])'),
        ('as in --regress "Y ~ A" --term A', 'as in regress="Y ~ A", term="A"'),
        ("or `--ordinary r`", 'or ordinary=["r"]'),
    ],
)
def test_flags_become_keywords(message, in_python):
    assert spelled(message) == in_python == spelled(in_python)
    with using_flags():
        assert spelled(message) == message.replace("`", "")


@pytest.mark.parametrize("text", ['the value " --na 3" is odd', "old --copy.csv: empty", "a--bc"])
def test_users_text_is_left_alone(text):
    assert spelled(text) == text


def test_one_error_is_spelled_for_each_caller():
    text = "X -> Y\nY -> R_Y"
    assert "--indicator R_Y=Y" in CliRunner().invoke(main, ["check", "-"], input=text).stderr
    with pytest.raises(recoverable.ModelError, match=r'indicators=\{"R_Y": "Y"\}'):
        recoverable.parse(text)
