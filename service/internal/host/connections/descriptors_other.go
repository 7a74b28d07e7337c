//go:build !unix

package connections

import "math"

func descriptors() int { return math.MaxInt32 }
