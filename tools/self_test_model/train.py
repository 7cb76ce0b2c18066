"""Trains the self-test checkpoint, on a CUDA device if there is one."""

import argparse
from pathlib import Path

import torch

from .captions import read_word_tokens
from .checkpoint import read_checkpoint, write_checkpoint
from .networks import build_networks, initialise_embeddings
from .trainer import Phase
from .unet_training import train_unet
from .vae_training import train_vae


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .safetensors file to write")
    parser.add_argument("--vocabulary", type=Path, required=True, help="CLIP's merges, .txt.gz")
    parser.add_argument("--resume", type=Path, help="an earlier output to train further")
    parser.add_argument("--vae-seconds", type=float, default=120, help="0 keeps the VAE as it is")
    parser.add_argument("--unet-seconds", type=float, default=300, help="0 keeps the UNet as it is")
    parser.add_argument("--pictures", type=int, default=65536, help="drawings for the UNet")
    parser.add_argument("--batch", type=int, default=128, help="the UNet's batch size")
    parser.add_argument("--learning-rate", type=float, default=2e-3, help="the UNet's peak rate")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--no-cuda-graph", action="store_true", help="slower; for debugging")
    return parser.parse_args()


def main() -> None:
    """Runs the command line."""
    args = _parse_arguments()
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    cuda_graph = device.type == "cuda" and not args.no_cuda_graph
    torch.manual_seed(args.seed)
    torch.set_float32_matmul_precision("high")
    torch.backends.cuda.enable_cudnn_sdp(False)  # It compiles a kernel for every shape.

    word_tokens = read_word_tokens(args.vocabulary)
    if args.resume:
        networks = read_checkpoint(args.resume, device)
    else:
        networks = build_networks(device)
        initialise_embeddings(networks.text, word_tokens)
    if args.vae_seconds > 0:
        train_vae(networks.vae, args.vae_seconds, cuda_graph)
        write_checkpoint(networks, args.output)
    if args.unet_seconds > 0:
        phase = Phase("UNet", args.unet_seconds, args.learning_rate, cuda_graph)
        train_unet(networks, word_tokens, args.pictures, args.batch, phase)
    write_checkpoint(networks, args.output)


if __name__ == "__main__":
    main()
