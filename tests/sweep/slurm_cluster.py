"""A private one-node Slurm cluster that listens on loopback only."""

import contextlib
import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from sweep_project import wait_until

PROGRAMS = ["munged", "slurmctld", "slurmd", "sbatch", "squeue", "scontrol", "scancel", "sinfo"]
SEARCH_PATH = os.environ["PATH"] + ":/usr/sbin"
ARRAY_LIMIT = 4

CONFIG = """\
ClusterName=gpfit-test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmUser=root
AuthInfo=socket={folder}/munge.socket
StateSaveLocation={folder}
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=sched_interval=1,batch_sched_delay=0
SlurmdParameters=config_overrides
MaxArraySize={limit}
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=4 RealMemory=1000 Gres=gpu:4
PartitionName=usual Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
"""


def reason_to_skip():
    missing = [program for program in PROGRAMS if not shutil.which(program, path=SEARCH_PATH)]
    if missing:
        return f"{missing[0]} is not installed"
    if os.geteuid() != 0:
        return "slurmd needs root"
    # The daemons listen on whatever address the host's name has.
    try:
        addresses = socket.gethostbyname_ex(socket.gethostname())[2]
    except OSError:
        addresses = []
    return None if addresses == ["127.0.0.1"] else "this host's name does not resolve to 127.0.0.1 alone"


def free_ports():
    with socket.socket() as first, socket.socket() as second:
        for probe in (first, second):
            probe.bind(("127.0.0.1", 0))
        return [probe.getsockname()[1] for probe in (first, second)]


def listening_addresses(port):
    for line in Path("/proc/net/tcp").read_text().splitlines()[1:]:
        _, local, _, state, *_ = line.split()
        address, number = (int(part, 16) for part in local.split(":"))
        if state == "0A" and number == port:
            yield ipaddress.ip_address(socket.ntohl(address))


def slurm(*words):
    return subprocess.run(list(map(str, words)), capture_output=True, text=True, check=True).stdout


@contextlib.contextmanager
def daemon(folder, program, *options):
    with (folder / f"{program}.log").open("w") as log:
        process = subprocess.Popen(
            [shutil.which(program, path=SEARCH_PATH), *options], stdout=log, stderr=log
        )
    try:
        yield
    except BaseException:
        print((folder / f"{program}.log").read_text())
        raise
    finally:
        process.terminate()
        try:
            process.wait(20)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def cancel_all_jobs():
    jobs = set(slurm("squeue", "--noheader", "--format=%F").split())
    if jobs:
        slurm("scancel", *jobs)
        wait_until(lambda: not slurm("squeue", "--noheader"))


@contextlib.contextmanager
def cluster(monkeypatch):
    """While it runs, Slurm's commands in this process and its children reach this cluster alone."""
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        folder.chmod(0o755)  # munged insists that every user can reach its socket
        ports, host = free_ports(), socket.gethostname().split(".")[0]
        (folder / "slurm.conf").write_text(
            CONFIG.format(folder=folder, ports=ports, host=host, limit=ARRAY_LIMIT)
        )
        devices = [folder / f"card{i}" for i in range(4)]  # Slurm only counts them
        for device in devices:
            device.touch()
        (folder / "gres.conf").write_text("".join(f"Name=gpu File={device}\n" for device in devices))
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        for name in [
            name for name in os.environ if name.startswith(("SLURM", "SBATCH", "SQUEUE", "SCANCEL"))
        ]:
            monkeypatch.delenv(name)
        monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))

        files = [f"--{kind}-file={folder}/munge.{kind}" for kind in ("key", "pid", "seed")]
        stack.enter_context(
            daemon(folder, "munged", "--foreground", f"--socket={folder}/munge.socket", *files)
        )
        wait_until((folder / "munge.socket").exists, 20)
        for program, port in zip(("slurmctld", "slurmd"), ports, strict=True):
            stack.enter_context(daemon(folder, program, "-D"))
            wait_until(lambda port=port: list(listening_addresses(port)), 20)
            assert all(address.is_loopback for address in listening_addresses(port))
        wait_until(lambda: "idle" in slurm("sinfo", "--noheader", "--format=%t").split(), 20)
        stack.callback(cancel_all_jobs)
        yield
