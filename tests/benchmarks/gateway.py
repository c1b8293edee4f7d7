"""
What the System One route adds to a call, with both commits, beside LiteLLM's proxy, which here writes nothing.
Give LiteLLM an environment of its own, outside the project:

    uv venv /tmp/litellm && uv pip install --python /tmp/litellm 'litellm[proxy]==1.104.2'
    python -m tests.benchmarks gateway --litellm /tmp/litellm/bin/litellm

They take turns in short rounds, so that whatever else the machine is doing weighs on each alike.
"""

import asyncio
import json
import time
from collections import Counter, defaultdict
from statistics import median

from tests.benchmarks.rig import asking, cpu_seconds, ms, report, rig, spread
from tests.support.installation import free_port

LATENCY_ROUNDS, CALLS_IN_A_ROUND = 30, 20
LOAD_ROUNDS, CLIENTS, CALLS_OF_A_CLIENT = 6, 16, 12
PAUSED_ROUNDS, PAUSE_SECONDS = 15, 1
MASTER_KEY = "sk-only-for-this-benchmark"


def main(litellm=None):
    with rig() as site:
        gateways = {"Meshsite": (site.gateway(), site.web.pid)}
        if litellm:
            gateways["LiteLLM"] = start_litellm(site, litellm)
        else:
            print("Without --litellm there is nothing to compare with, so no target is judged.")
        direct = asking(site.provider_url, {})
        for target, _ in gateways.values():
            asyncio.run(target.seconds_for_all(clients=CLIENTS, each=4))
        compare_latency(direct, {name: target for name, (target, _) in gateways.items()})
        compare_after_a_pause({name: target for name, (target, _) in gateways.items()})
        compare_throughput(site, gateways)
        site.check_recorded(gateways["Meshsite"][0].answered)
        assert site.provider_calls() == direct.answered + sum(target.answered for target, _ in gateways.values())


def start_litellm(site, executable):
    model = {"model": "typesafe/jev-latest", "api_base": site.provider_url, "api_key": "a-key-for-the-provider"}
    configuration = {
        "model_list": [{"model_name": "jev-latest", "litellm_params": model}],
        "litellm_settings": {"num_retries": 0},
        "router_settings": {"num_retries": 0},
        "general_settings": {"master_key": MASTER_KEY},
    }
    path, port = site.installation.folder / "litellm.yaml", free_port()
    path.write_text(json.dumps(configuration))
    command = [executable, "--config", path, "--host", "127.0.0.1", "--port", port]
    proxy = site.start(command, port, {"LITELLM_LOCAL_MODEL_COST_MAP": "True", "PYTHONPATH": ""})
    proxy.wait_for_output("Uvicorn running")
    return asking(proxy.url, {"Authorization": f"Bearer {MASTER_KEY}"}), proxy.pid


def compare_latency(direct, targets):
    times = defaultdict(list)
    for _ in range(LATENCY_ROUNDS):
        for name, target in ({"The provider": direct} | targets).items():
            times[name] += asyncio.run(target.seconds_for(CALLS_IN_A_ROUND))
    added = {name: median(times[name]) - median(times["The provider"]) for name in targets}
    for name in times:
        report(f"{name}, one client", spread(times[name]) + (f", adds {ms(added[name])}" if name in added else ""))
    if "LiteLLM" in added:
        ratio = added["Meshsite"] / added["LiteLLM"]
        report("Median latency added", f"{ratio:.2f} of LiteLLM's", "at most 0.55, aiming for 0.33", ratio <= 0.55)


def compare_after_a_pause(targets):
    """A client that calls seldom finds the processor's caches cold, and now and then pays for a new access check."""
    times = defaultdict(list)
    for _ in range(PAUSED_ROUNDS):
        for name, target in targets.items():
            time.sleep(PAUSE_SECONDS)
            times[name] += asyncio.run(target.seconds_for(1))
    for name in times:
        report(f"{name}, one call after a pause", spread(times[name]))


def compare_throughput(site, gateways):
    seconds, cpu, database = Counter(), Counter(), -site.database_cpu_seconds()
    for _ in range(LOAD_ROUNDS):
        for name, (target, pid) in gateways.items():
            cpu[name] -= cpu_seconds(pid)
            seconds[name] += asyncio.run(target.seconds_for_all(clients=CLIENTS, each=CALLS_OF_A_CLIENT))
            cpu[name] += cpu_seconds(pid)
    calls, database = LOAD_ROUNDS * CLIENTS * CALLS_OF_A_CLIENT, database + site.database_cpu_seconds()
    for name in gateways:
        figure = f"{calls / seconds[name]:.0f} calls a second, {ms(cpu[name] / calls)} of CPU a call"
        more = f" and {ms(database / calls)} in PostgreSQL" if name == "Meshsite" else ""
        report(f"{name}, {CLIENTS} clients", figure + more)
    if "LiteLLM" in gateways:
        ratio = seconds["LiteLLM"] / seconds["Meshsite"]
        report("Calls a second", f"{ratio:.2f} times LiteLLM's", "at least 2, aiming for 5", ratio >= 2)
