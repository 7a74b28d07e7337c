package service_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"anteroom/config"
	"anteroom/service"
	st "anteroom/service/internal/testkit/servicetest"
)

// BenchmarkRead is for profiling the path of a read, with the log going to a file.
func BenchmarkRead(b *testing.B) {
	s := st.Start(b, st.Options{})
	ada := s.As(st.Admin)
	ada.Accept(ada.Publish("docs", "Read", st.Files{"docs/folder/a.md": strings.Repeat("Some words to read.\n", 200)}))
	request := fmt.Sprintf("GET %s/files/docs/folder/a.md HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\n\r\n", st.Base, s.Config.PublicHost, s.AgentToken(st.Admin, "docs"))
	s.Stop()

	cfg, log, stopped := st.Must(config.Load(s.Environ()))(b), st.Must(os.Create(s.Dir+"/log"))(b), make(chan error)
	go func() { stopped <- service.Run(b.Context(), cfg, service.Options{Log: log}) }()
	b.Cleanup(func() { require.NoError(b, <-stopped); log.Close() })
	st.Eventually(b, "the service", func() bool {
		c, err := net.Dial("tcp", cfg.Listen)
		return err == nil && c.Close() == nil
	})

	b.ReportAllocs()
	b.SetParallelism(8)
	b.ResetTimer()
	b.RunParallel(func(pb *testing.PB) {
		c := st.Must(net.Dial("tcp", cfg.Listen))(b)
		defer c.Close()
		for answers := bufio.NewReaderSize(c, 16<<10); pb.Next(); {
			_, _ = io.WriteString(c, request) // a failure shows in the answer
			answer, err := http.ReadResponse(answers, nil)
			if err != nil || answer.StatusCode != http.StatusOK || answer.Body.Close() != nil {
				b.Fatal(answer, err)
			}
		}
	})
}
