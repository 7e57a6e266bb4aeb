"""Each device tunes a language model's adapters on its own chats. Only the adapters travel."""

from pathlib import Path

from flwr.app import ConfigRecord, Context
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg
from nntrainer.flower import Client, client_app, get_arrays, set_arrays

import nntrainer


def make_client(context: Context) -> Client:
    node = context.node_config
    model = nntrainer.Model(str(node["model"]), {"threads": node.get("threads")})
    return Client(model, train=(Path(str(node["chats"])), None))


client = client_app(make_client)
server = ServerApp()


@server.main()
def serve(grid: Grid, context: Context) -> None:
    run = context.run_config
    model, devices = nntrainer.Model(str(run["model"])), int(run["devices"])
    strategy = FedAvg(fraction_evaluate=0, min_train_nodes=devices, min_available_nodes=devices)
    config = ConfigRecord({"epochs": run["epochs"]})
    result = strategy.start(grid, get_arrays(model), int(run["rounds"]), train_config=config)
    set_arrays(model, result.arrays)  # which is refused if no round succeeded
    model.save_delta(str(run["result"]))
