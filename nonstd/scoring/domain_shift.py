"""Estimate how far a case's genre lies from the genres that the style model was trained on.

In the training genres, the mean dense cosine between different authors' texts is near 0. In others,
such as mail, essays or news, all texts share a direction, and calibrators become overconfident.
"""

import numpy as np
from numpy.typing import ArrayLike

# The mean impostor cosines at which the shift starts to rise from 0, and reaches 1.
_IN_DOMAIN_COSINE, _OUT_OF_DOMAIN_COSINE = 0.12, 0.25
# The mean impostor cosine exceeds the lower quartile by at least this much.
_QUARTILE_TO_MEAN = 0.05


def estimate_domain_shift(dense_cosines: ArrayLike, *, has_target_pairs: bool = False) -> float:
    """Map the mean impostor cosine to a shift from 0 (a training genre) to 1 (an unseen one).

    Parameters
    ----------
    dense_cosines
        Dense cosines between single texts by different authors, in any shape.
    has_target_pairs
        Whether same-author pairs may be among them. Those raise the mean but hardly the lower
        quartile, from which the mean is then estimated.

    Examples
    --------
    >>> estimate_domain_shift([0.0, 0.1]), estimate_domain_shift([0.3, 0.4])
    (0.0, 1.0)
    """
    cosines = np.asarray(dense_cosines)
    mean = np.quantile(cosines, 0.25) + _QUARTILE_TO_MEAN if has_target_pairs else cosines.mean()
    return float(np.interp(mean, (_IN_DOMAIN_COSINE, _OUT_OF_DOMAIN_COSINE), (0, 1)))
