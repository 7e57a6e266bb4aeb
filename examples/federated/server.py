"""Flower's FedAvg, scored on the test set after each round: server.py ADDRESS ROUNDS WEIGHTS."""

import sys

import fashion
from flwr.common import NDArrays, Scalar, ndarrays_to_parameters
from flwr.server import ServerConfig, SimpleClientManager, start_server
from flwr.server.strategy import FedAvg
from nntrainer.flower import get_parameters, set_parameters

WAIT_SECONDS = 120


def main(address: str, rounds: int, weights: str) -> None:
    model = fashion.lenet()
    test = fashion.test_samples()
    clients = SimpleClientManager()

    def evaluate(
        number: int, parameters: NDArrays, _config: dict[str, Scalar]
    ) -> tuple[float, dict[str, Scalar]]:
        if number == 0:
            # All take part at first. Later rounds go on with whoever is left.
            print("Waiting for the clients", flush=True)
            clients.wait_for(fashion.CLIENTS, WAIT_SECONDS)
        set_parameters(model, parameters)
        model.save(weights)
        score = model.evaluate(*test)
        print(f"Round {number}: {score.accuracy:.2%}", flush=True)
        return score.loss, {"accuracy": score.accuracy}

    strategy = FedAvg(
        fraction_evaluate=0,
        min_fit_clients=1,
        min_evaluate_clients=1,
        min_available_clients=1,
        initial_parameters=ndarrays_to_parameters(get_parameters(model)),
        evaluate_fn=evaluate,
    )
    start_server(
        server_address=address,
        config=ServerConfig(rounds),
        strategy=strategy,
        client_manager=clients,
    )


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), sys.argv[3])
