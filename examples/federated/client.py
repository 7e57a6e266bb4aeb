"""One device: client.py ADDRESS NUMBER."""

import sys

import fashion
from flwr.client import start_client
from nntrainer.flower import Client

if __name__ == "__main__":
    client = Client(fashion.lenet(), fashion.training_samples(int(sys.argv[2])))
    start_client(server_address=sys.argv[1], client=client.to_client(), insecure=True)
