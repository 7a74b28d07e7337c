// Package e2e_test tests the real programs from outside, one file a topic.
package e2e_test

import (
	"testing"

	"anteroom/service/internal/testkit/servicetest"
)

func TestMain(m *testing.M) { servicetest.Main(m) }
