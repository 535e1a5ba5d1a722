"""Contract: the Silero plugin ships its 16 kHz weights at the expected path, names and shapes."""

from hookflash.livekit_compat.silero_weights import read_silero_weights

EXPECTED_SHAPES = {
    "stft.forward_basis_buffer": (258, 1, 256),
    "encoder.0.reparam_conv.weight": (128, 129, 3),
    "encoder.3.reparam_conv.weight": (128, 64, 3),
    "decoder.rnn.weight_ih": (512, 128),
    "decoder.rnn.weight_hh": (512, 128),
    "decoder.decoder.2.weight": (1, 128, 1),
}


def test_weights_have_the_expected_names_and_shapes():
    weights = read_silero_weights()
    assert {name: weights[name].shape for name in EXPECTED_SHAPES} == EXPECTED_SHAPES
