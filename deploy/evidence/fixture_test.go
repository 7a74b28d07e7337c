package evidence

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/selfsigned"
)

func TestTheRemoteNoticesAFetchThatDoesNotTrustIt(t *testing.T) {
	cert, key := selfsigned.New(time.Hour, "127.0.0.1")
	pair, err := tls.X509KeyPair(cert, key)
	require.NoError(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{Certificates: []tls.Certificate{pair}})
	require.NoError(t, err)
	s, roots := &fixture{}, x509.NewCertPool()
	s.serveRemote(listener)
	defer s.remote.Close()
	fetch := func(roots *x509.CertPool, path string) error {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "https://"+s.remoteAddress+path, nil)
		require.NoError(t, err)
		response, err := (&http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}).RoundTrip(request)
		if err != nil {
			return err
		}
		return response.Body.Close()
	}

	roots.AppendCertsFromPEM(cert)
	require.NoError(t, fetch(roots, "/configured"))
	require.False(t, s.remoteSawNamed.Load())

	require.Error(t, fetch(x509.NewCertPool(), namedByClient))
	require.Eventually(t, s.remoteSawNamed.Load, 10*time.Second, time.Millisecond)
}
