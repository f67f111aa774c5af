import kornia
import pytest
import torch

from lowlight.losses.similarity import ssim


@pytest.mark.parametrize("shape", [(1, 3, 11, 11), (2, 3, 12, 29), (3, 1, 40, 17)])
def test_value_and_gradient_equal_kornias_even_outside_the_unit_range(shape):
    generator = torch.Generator().manual_seed(0)
    y = torch.rand(shape, dtype=torch.float64, generator=generator)
    x = (1.5 * y + 0.2 * torch.randn(shape, dtype=torch.float64, generator=generator)).requires_grad_()
    ours, theirs = ssim(x, y), kornia.metrics.ssim(x, y, 11, padding="valid").mean()
    torch.testing.assert_close(ours, theirs)
    torch.testing.assert_close(torch.autograd.grad(ours, x), torch.autograd.grad(theirs, x))


def test_a_crop_smaller_than_the_window_is_refused():
    with pytest.raises(ValueError, match="at least 11 pixels"):
        ssim(torch.rand(1, 3, 10, 20), torch.rand(1, 3, 10, 20))
