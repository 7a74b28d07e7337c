package bench

import (
	"fmt"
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
	documents, err := strconv.Atoi(os.Getenv(bareVariable))
	if err != nil {
		log.Fatal(err)
	}
	contents := map[string][]byte{}
	for _, d := range firstVersions(documents) {
		contents["/"+d.path()] = d.content()
	}
	log.Fatal(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content := contents[r.URL.Path]
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Length", strconv.Itoa(len(content)))
		_, _ = w.Write(content)
	})))
}

// serveBare returns the reads of a new repository, for the bare handler.
func (r *row) serveBare(p *repository) ([]request, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	socket, err := listener.File()
	if err != nil {
		return nil, err
	}
	defer socket.Close()
	cmd := exec.CommandContext(r.ctx, self)
	cmd.Env, cmd.ExtraFiles, cmd.Stderr = []string{fmt.Sprint(bareVariable, "=", len(p.documents))}, []*os.File{socket}, r.Progress
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	r.cleanup(func() {
		stdin.Close()
		_ = cmd.Wait()
	})
	return p.each(func(d document) request {
		return newRequest(listener.Addr().String(), "/"+d.path(), "Bearer "+p.agentToken, d.content())
	}), nil
}
