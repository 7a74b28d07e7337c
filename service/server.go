package service

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"time"

	"anteroom/service/internal/host/connections"
)

// What a client may hold, and for how long. A stream renews its own deadline with each write.
const (
	maxHeaderBytes = 32 << 10
	// For each HTTP/2 connection.
	maxStreams     = 100
	maxFrameBytes  = 16 << 10
	maxUnreadBytes = 256 << 10

	headerTimeout = 5 * time.Second
	readTimeout   = time.Minute
	writeTimeout  = 3 * time.Minute
	idleTimeout   = time.Minute
	// Below the 30 seconds that Kubernetes grants. A push that is cut off is finished by the next start.
	shutdownTimeout = 25 * time.Second
)

func (in *instance) server() (*http.Server, error) {
	log := in.projector.Logger()
	server := &http.Server{
		MaxHeaderBytes: maxHeaderBytes, DisableGeneralOptionsHandler: true,
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, WriteTimeout: writeTimeout, IdleTimeout: idleTimeout,
		ConnContext: connections.Context,
		HTTP2:       &http.HTTP2Config{MaxConcurrentStreams: maxStreams, MaxReadFrameSize: maxFrameBytes, MaxReceiveBufferPerConnection: maxUnreadBytes},
		// Anyone can fail a handshake, so that is no news at the usual level.
		ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
	}
	if in.config.TLSCertFile == "" {
		return server, nil
	}
	cert, err := newCertificate(in.config, log)
	if err != nil {
		return nil, err
	}
	in.metrics.watchCertificate(cert.expiry)
	server.TLSConfig = &tls.Config{MinVersion: tls.VersionTLS12, GetCertificate: cert.get}
	return server, nil
}

func (in *instance) serve(life context.Context, server *http.Server, listener net.Listener) error {
	log, failed := in.projector.Logger(), make(chan error, 1)
	go func() {
		if limited := in.open.Listen(listener); server.TLSConfig != nil {
			failed <- server.ServeTLS(limited, "", "")
		} else {
			failed <- server.Serve(limited)
		}
	}()
	log.Info("serving", "address", listener.Addr().String(), "version", in.options.Version, "repositories", len(in.registry.All()))
	select {
	case err := <-failed:
		_ = server.Close() // err says more
		return err
	case <-life.Done():
	}
	grace, cancel := context.WithTimeout(context.WithoutCancel(life), shutdownTimeout)
	defer cancel()
	if err := server.Shutdown(grace); err != nil {
		log.Warn("requests were still open at shutdown, and are cut")
		return server.Close()
	}
	log.Info("stopped")
	return nil
}
