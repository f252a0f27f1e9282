from deuteron.core.config.agent import agent_settings
from deuteron.core.config.files import ConfigFiles
from deuteron.core.config.load import server_settings
from deuteron.registry import REGISTRY
from tools import option_reference
from tools.option_reference import AGENT, BOTH, SERVER


def test_the_reference_page_is_current():
    is_current = option_reference.PAGE.read_text() == option_reference.page()
    assert is_current, "Run: .venv/bin/python -m tools.option_reference"


def test_every_option_has_a_description():
    entries = option_reference.entries()
    lacking = [f"[{each.section}] {each.names[0]}" for each in entries if not each.description]
    assert not lacking, "Write a docstring under each of these options' fields"


def test_whatever_a_program_reads_is_listed_for_that_program(tmp_path, monkeypatch):
    read = set()
    text, every_value = ConfigFiles._text, ConfigFiles.every_value

    def noting(method):
        def noted(files, section, name):
            read.add((section, name))
            return method(files, section, name)

        return noted

    monkeypatch.setattr(ConfigFiles, "_text", noting(text))
    monkeypatch.setattr(ConfigFiles, "every_value", noting(every_value))
    file = tmp_path / "any.conf"
    file.write_text("[DEFAULT]\nauth_strategy = noauth\n[database]\nconnection = sqlite://\n")
    programs = {
        SERVER: lambda: server_settings([file], REGISTRY),
        AGENT: lambda: agent_settings([file]),
    }
    entries = option_reference.entries()
    for program, load in programs.items():
        read.clear()
        load()
        own = (each for each in entries if each.program in (program, BOTH))
        assert read
        assert read <= {(each.section, name) for each in own for name in each.names}
