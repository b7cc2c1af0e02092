"""The `acres` command, in a fork of a process that has done the imports, which take longer than most commands."""

import multiprocessing
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(
    [
        "acres_ros.agents.skills.agent",
        "acres_ros.agents.turns.report",
        "acres_ros.cli.main",
        "acres_ros.evaluation.report",
        "acres_ros.farm.readers.sources",
        "acres_ros.runtime.building",
        "acres_ros.tasks.harvest.report",
        "acres_ros.tasks.scouting.mission",
        "acres_ros.logs.recording",
        "acres_ros.ros.launch.graph",
        "numba.np.arraymath",
        "numba.np.linalg",
        "numba.np.random.generator_methods",
        "numba.cpython.unicode",
        "numba.typed",
        "openai.resources.chat",
        "mcp.server.lowlevel",
        "pytest",  # Each fork imports the main module again.
    ]
)


def _main(command, cwd, env, outputs, max_file_bytes, stdin):
    from acres_ros.cli.main import main

    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for stream, path in zip((sys.stdout, sys.stderr), outputs, strict=True):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), stream.fileno())
    if stdin:
        os.dup2(os.open(stdin, os.O_RDONLY), 0)
        sys.stdin = os.fdopen(0)
    if max_file_bytes:  # Past it a write fails, as on a full disk, for this process and all that it starts.
        sys.dont_write_bytecode, os.environ["PYTHONDONTWRITEBYTECODE"] = True, "1"
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_bytes, max_file_bytes))
    sys.argv = command
    main()


def run_forked(command, timeout, cwd=".", max_file_bytes=0, stdin=None):
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, name) for name in ("stdout", "stderr")]
        given = (command, Path(cwd).absolute(), dict(os.environ), outputs, max_file_bytes, stdin)
        process = _FORKS.Process(target=_main, args=given)
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"{command} has not ended"
        finally:
            process.kill()
        return subprocess.CompletedProcess(command, process.exitcode, *(path.read_text("utf-8") for path in outputs))
