package bench

import (
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
)

const bareVariable = "BENCH_SERVE_BARE"

// ServeBareIfAsked turns this process into the bare handler, if the reads row
// started it for that: like the servers that it is compared with, it shares no
// process with the load. It then never returns.
func ServeBareIfAsked() {
	if os.Getenv(bareVariable) == "" {
		return
	}
	listener, err := net.FileListener(os.NewFile(3, "listener"))
	if err != nil {
		log.Fatal(err)
	}
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // until the parent is gone
		os.Exit(0)
	}()
	content := document{}.content()
	length := strconv.Itoa(len(content))
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", length)
		_, _ = w.Write(content)
	})))
}

// serveBare returns the same request as q, for the bare handler.
func (r *row) serveBare(q request) (request, error) {
	self, err := os.Executable()
	if err != nil {
		return q, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return q, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return q, err
	}
	defer socket.Close()
	cmd := exec.CommandContext(r.ctx, self)
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{bareVariable + "=1"}, []*os.File{socket}, r.Progress
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return q, err
	}
	r.cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	q.url = "http://" + listener.Addr().String() + "/" + document{}.path()
	return q, nil
}
