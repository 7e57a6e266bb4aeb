"""A process of test_flower.py: `server ADDRESS OUTPUT`, or `client ADDRESS SAMPLES [dies]`.

It uses the calls from before SuperLink and SuperNode, with which `Client` works too.
"""

import os
import signal
import sys

import numpy as np
from flwr.client import start_client
from flwr.common import ndarrays_to_parameters
from flwr.server import ServerConfig, SimpleClientManager, start_server
from flwr.server.strategy import FedAvg
from models import make_model, make_samples
from nntrainer.flower import Client, get_parameters


def serve(address, output):
    clients = SimpleClientManager()

    def record(number, parameters, _config):
        np.savez(f"{output}/{number}.npz", *parameters)
        if number == 0:
            print("listening", flush=True)
            assert clients.wait_for(3, timeout=100)

    start = ndarrays_to_parameters(get_parameters(make_model()))
    strategy = FedAvg(
        fraction_evaluate=0,
        initial_parameters=start,
        evaluate_fn=record,
        on_fit_config_fn=lambda number: {"round": number},
    )
    start_server(
        server_address=address, config=ServerConfig(3), strategy=strategy, client_manager=clients
    )


class Dying(Client):
    """Is killed in the second round, with its update computed but not sent."""

    def fit(self, parameters, config):
        result = super().fit(parameters, config)
        if config["round"] == 2:
            os.kill(os.getpid(), signal.SIGKILL)
        return result


if __name__ == "__main__":
    role, address, argument, *dies = sys.argv[1:]
    if role == "server":
        serve(address, argument)
    else:
        client = (Dying if dies else Client)(make_model(), make_samples(int(argument)))
        start_client(server_address=address, client=client.to_client(), insecure=True)
