"""How like its picture a drawing is, and whether it tells that picture from the others."""

lazy import numpy as np

from captionlab.progress import batches

WHITE, BLOCK = 255, 256


def likeness(drawings: np.ndarray, pictures: np.ndarray) -> dict[str, np.ndarray]:
    """Scores [N] of drawing i as a likeness of picture i. Both are bytes [N, ...], and N is at least 2.

    `pixel_error` is the mean squared difference, where white is 1. `identified` is whether no other picture is nearer
    to the drawing, and `pairwise` the share of the others that are farther. Ties share the credit. So one drawing for
    all pictures, such as their mean, averages exactly 1 / N and 1 / 2.
    """
    count = len(pictures)
    flat = pictures.reshape(count, -1).astype(float)  # Sums of these whole numbers are exact, and so are ties.
    lengths = np.square(flat).sum(1)
    own, nearer, tied = np.empty((3, count))
    for part in batches(count, BLOCK, "comparing drawings"):
        drawn = drawings[part].reshape(-1, flat.shape[1]).astype(float)
        distances = np.square(drawn).sum(1, keepdims=True) - 2 * drawn @ flat.T + lengths
        own[part] = distances[:, part].diagonal()
        nearer[part] = (distances < own[part, None]).sum(1)
        tied[part] = (distances == own[part, None]).sum(1) - 1
    return {
        "pixel_error": own / (flat.shape[1] * WHITE**2),
        "identified": (nearer == 0) / (1 + tied),
        "pairwise": 1 - (nearer + tied / 2) / (count - 1),
    }
