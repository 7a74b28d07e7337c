package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/godbus/dbus/v5"
	"github.com/stretchr/testify/require"

	"anteroom/service/api"
	"anteroom/service/internal/testkit/needtest"
	st "anteroom/service/internal/testkit/servicetest"
)

func TestNeitherASignalNorTheHooksLimitCutsARefresh(t *testing.T) {
	t.Parallel()
	asked, answer := make(chan struct{}), make(chan string)
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		at := "http://" + r.Host + "/oauth"
		var body any = api.OAuthServer{
			Issuer: "http://" + r.Host, RegistrationEndpoint: at, AuthorizationEndpoint: at, DeviceEndpoint: at, TokenEndpoint: at, RevocationEndpoint: at,
		}
		if r.Method == http.MethodPost {
			asked <- struct{}{}
			body = api.OAuthTokens{AccessToken: "access", RefreshToken: <-answer, ExpiresIn: 1}
		}
		_ = json.NewEncoder(w).Encode(body)
	}))
	defer slow.Close()
	defer close(answer)
	l := newLaptop(t)
	(&workFolder{t: t, dir: l.home}).write(st.Files{
		".config/anteroom/sign-ins/" + url.QueryEscape(slow.URL) + "/sign-in.json": fmt.Sprintf(`{"url": %q, "tokens": {"refresh_token": "first"}}`, slow.URL),
	})
	var hook *exec.Cmd
	said, ended := make(chan string, 1), make(chan struct{}, 1)
	// On a busy machine, a hook's time can be up before it refreshes.
	st.Eventually(t, "a hook that refreshes", func() bool {
		cmd := l.command("hook", "--project", "docs", "--verbose")
		stderr := bufio.NewReader(st.Must(cmd.StderrPipe())(t))
		require.NoError(t, cmd.Start())
		hook = cmd
		go func() {
			line, _ := stderr.ReadString('\n')
			said <- line
			_ = cmd.Wait() // the hang-up may end it, once the tokens are stored
			ended <- struct{}{}
		}()
		select {
		case <-asked:
			return true
		case <-ended:
			<-said
			return false
		}
	})
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		require.NoError(t, hook.Process.Signal(signal))
	}
	require.Contains(t, <-said, "did not finish in time")
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
		require.NoError(t, hook.Process.Signal(signal))
	}
	answer <- "second"
	<-ended
	require.Equal(t, "second", l.stored("refresh_token"))
}

// busConfig starts no service by itself, so nothing but the test's own is reached.
const busConfig = `<busconfig><type>session</type><listen>unix:path=%s</listen>
<policy context="default"><allow send_destination="*"/><allow receive_sender="*"/><allow own="*"/></policy></busconfig>`

func TestASignInInARealSecretService(t *testing.T) {
	t.Parallel()
	busDaemon, keyringDaemon := needtest.Program(t, "dbus-daemon"), needtest.Program(t, "gnome-keyring-daemon")
	dir := st.Must(os.MkdirTemp("", "bus"))(t) // a socket's path must be short
	t.Cleanup(func() { os.RemoveAll(dir) })
	address := "unix:path=" + filepath.Join(dir, "bus")
	l := newLaptop(t, "DBUS_SESSION_BUS_ADDRESS="+address, "XDG_RUNTIME_DIR="+dir)
	start := func(input, program string, args ...string) (stop func()) {
		cmd := exec.Command(program, args...)
		cmd.Env, cmd.Stdin = l.environ, strings.NewReader(input)
		require.NoError(t, cmd.Start())
		stop = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
		t.Cleanup(stop)
		return stop
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "config"), fmt.Appendf(nil, busConfig, filepath.Join(dir, "bus")), 0o600))
	start("", busDaemon, "--nofork", "--config-file", filepath.Join(dir, "config"))
	var bus *dbus.Conn
	st.Eventually(t, "the bus", func() bool { bus, _ = dbus.Connect(address); return bus != nil })
	defer bus.Close()
	stopKeyring := start("password", keyringDaemon, "--foreground", "--unlock", "--components=secrets")
	secrets := func() (int, error) {
		var unlocked, locked []dbus.ObjectPath
		err := bus.Object("org.freedesktop.secrets", "/org/freedesktop/secrets").
			Call("org.freedesktop.Secret.Service.SearchItems", 0, map[string]string{"service": "anteroom"}).Store(&unlocked, &locked)
		return len(unlocked), err
	}
	st.Eventually(t, "the keyring", func() bool { _, err := secrets(); return err == nil })

	s := st.Start(t, st.Options{})
	require.Contains(t, l.login(s, nil, s.URL), "in the system's store")
	l.login(s, nil, "--store", "system")
	require.Equal(t, 1, st.Must(secrets())(t))
	require.Empty(t, l.stored("refresh_token"))
	l.run(0, "sync")

	stopKeyring()
	l.refused(1, "is in the system's store, which cannot be reached", "read")
	require.Contains(t, l.hook().SystemMessage, "sign-in cannot be read")
	l.refused(1, "store cannot be reached", "login", "--store", "system")
	said := l.login(s, nil)
	require.Contains(t, said, "the system's store is not used")
	require.Contains(t, said, "its grant could not be ended")
	l.run(0, "read")
}
