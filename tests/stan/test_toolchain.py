import shutil

import pytest

import bayes_erg
from bayes_erg import ToolchainError
from bayes_erg.stan import build, toolchain


@pytest.fixture
def no_cmdstan(monkeypatch, tmp_path):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("BAYES_ERG_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("BAYES_ERG_CHANNEL", (tmp_path / "no-channel").as_uri())


def pretend_cmdstan(folder, version):
    (folder / "bin").mkdir(parents=True)
    (folder / "bin" / "stanc").touch()
    (folder / "makefile").write_text(f"CMDSTAN_VERSION := {version}\n")
    return folder


def test_offline_there_is_one_message_and_no_half_installation(no_cmdstan, job, tmp_path):
    with pytest.raises(ToolchainError, match=r"Connect to the internet once.*set CMDSTAN"):
        toolchain.find_toolchain(job)
    assert not (tmp_path / "cache" / "toolchain").exists()


def test_findings_are_shown_before_stan_is_installed(no_cmdstan, capsys):
    cohorts = {"A": bayes_erg.Cohort(12), "B": bayes_erg.Cohort(12)}
    study = bayes_erg.simulate_study(cohorts, eyes=("right",), flashes=(1.2,), seed=1)
    p_value = bayes_erg.compare(study, posterior=False, seed=1).findings["p_value"].iloc[0]
    assert capsys.readouterr().err == ""
    with pytest.raises(ToolchainError):
        bayes_erg.compare(study, seed=1)
    said = capsys.readouterr().err
    assert said.index(f"B - A: no difference found (p = {p_value:.2g})") < said.index("Installing")


@pytest.mark.parametrize(("version", "used"), [("2.38.0", True), ("2.33.1", False)])
def test_the_users_cmdstan_is_used_if_recent(no_cmdstan, monkeypatch, tmp_path, version, used):
    folder = pretend_cmdstan(tmp_path / "cmdstan", version)
    monkeypatch.setenv("CMDSTAN", str(folder))
    monkeypatch.setattr(shutil, "which", lambda name: name)
    assert toolchain.users_toolchain() == (toolchain.Toolchain(folder) if used else None)


def test_a_cmdstan_with_no_compiler_is_not_used(no_cmdstan, monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(pretend_cmdstan(tmp_path / "cmdstan", "2.38.0")))
    monkeypatch.setenv("PATH", str(tmp_path))
    assert toolchain.users_toolchain() is None


def test_a_cache_path_with_spaces_is_avoided(monkeypatch, tmp_path):
    monkeypatch.setenv("BAYES_ERG_CACHE", str(tmp_path / "my cache"))
    assert " " not in str(toolchain.cache_folder())


def test_a_program_is_compiled_once(job, capsys):
    first = build.executable("calibrated", job)
    assert build.is_built("calibrated")
    built, _ = first.stat().st_mtime_ns, capsys.readouterr()
    assert build.executable("calibrated", job).stat().st_mtime_ns == built
    assert capsys.readouterr().err == ""


def test_changed_code_is_compiled_again_and_a_failure_leaves_nothing(job):
    folder = build.executable("calibrated", job).parent
    with pytest.raises(ToolchainError, match="could not compile"):
        build.executable("calibrated", job, "model { nonsense }")
    assert all(path.stat().st_size > 0 for path in folder.glob("calibrated-*"))


def test_a_damaged_program_is_rebuilt(job, monkeypatch):
    # A stand-in for the compiler, which takes half a minute.
    write = "import sys, os; p = sys.argv[1][:-5]; open(p, 'w').write('whole'); os.chmod(p, 0o755)"
    monkeypatch.setattr(build, "COMPILE", write)
    program = build.executable("damaged", job, "model {}")
    program.write_text("who")
    assert build.executable("damaged", job, "model {}").read_text() == "whole"
    program.unlink()


def test_macos_without_apples_tools_is_told_how_to_get_them(monkeypatch, tmp_path, job):
    pretend = tmp_path / "xcode-select"
    pretend.write_text("#!/bin/sh\nexit 2\n")
    pretend.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(toolchain.sys, "platform", "darwin")
    with pytest.raises(ToolchainError, match="xcode-select --install"):
        toolchain.find_toolchain(job)
