"""LeNet under FedAvg, scored on the test set after each round."""

import fashion
from flwr.app import ArrayRecord, Context, MetricRecord
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import FedAvg
from nntrainer.flower import Client, client_app, get_arrays, set_arrays


def make_client(context: Context) -> Client:
    node = context.node_config
    return Client(fashion.lenet(str(node["model"])), fashion.training_samples(int(node["number"])))


client = client_app(make_client)
server = ServerApp()


@server.main()
def serve(grid: Grid, context: Context) -> None:
    run = context.run_config
    model, test = fashion.lenet(str(run["model"])), fashion.test_samples()

    def score(_round: int, arrays: ArrayRecord) -> MetricRecord:
        set_arrays(model, arrays)
        return MetricRecord({"accuracy": model.evaluate(*test).accuracy})

    devices = int(run["devices"])
    strategy = FedAvg(fraction_evaluate=0, min_train_nodes=devices, min_available_nodes=devices)
    result = strategy.start(grid, get_arrays(model), int(run["rounds"]), evaluate_fn=score)
    set_arrays(model, result.arrays)  # which is refused if no round succeeded
    model.save(str(run["result"]))
