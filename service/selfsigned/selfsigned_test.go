package selfsigned

import (
	"crypto/tls"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestNoOtherCertificateForTheHostHasItsName(t *testing.T) {
	name := func() string {
		pair, err := tls.X509KeyPair(New(time.Hour, "localhost"))
		require.NoError(t, err)
		require.NoError(t, pair.Leaf.VerifyHostname("localhost"))
		return pair.Leaf.Issuer.String()
	}
	first, second := name(), name()
	require.NotEqual(t, first, second)
}
