//go:build deploy

package deploy

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"anteroom/service/selfsigned"
)

// apiServer starts etcd and kube-apiserver, and returns the kubectl for them.
// There is no kubelet, so nothing is scheduled.
func apiServer(t *testing.T) func(args ...string) []string {
	dir, token := t.TempDir(), rand.Text()
	etcd, peer, address := "http://"+freeAddress(t), "http://"+freeAddress(t), freeAddress(t)
	background(t, "etcd", "--data-dir", dir+"/etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)
	cert, key := selfsigned.New(time.Hour, "127.0.0.1")
	certFile, keyFile := write(t, dir, "cert.pem", string(cert)), write(t, dir, "key.pem", string(key))
	_, port, _ := net.SplitHostPort(address)
	background(t, "kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", port,
		"--tls-cert-file", certFile, "--tls-private-key-file", keyFile, "--token-auth-file", write(t, dir, "tokens", token+",test,test,system:masters\n"),
		"--service-account-issuer", "https://"+address, "--service-account-key-file", certFile, "--service-account-signing-key-file", keyFile,
		"--service-cluster-ip-range", "10.96.0.0/24", "--endpoint-reconciler-type", "none",
		// Both are what a controller would see to. Privileged pods are left for Pod Security to refuse.
		"--disable-admission-plugins", "ServiceAccount", "--allow-privileged")
	kubectl := func(args ...string) []string {
		return append([]string{
			"kubectl", "--kubeconfig", os.DevNull, "--cache-dir", dir + "/cache", "--server", "https://" + address,
			"--certificate-authority", certFile, "--token", token, "--namespace", "anteroom",
		}, args...)
	}
	eventually(t, "ok", kubectl("get", "--raw", "/readyz")...)
	return kubectl
}

// pod is the part of a pod's specification that a kubelet would act on here.
type pod struct {
	EnableServiceLinks *bool
	SecurityContext    struct{ FSGroupChangePolicy string }
	Containers         []struct {
		EnvFrom                                     []struct{ ConfigMapRef struct{ Name string } }
		Env                                         []struct{ Name, Value string }
		VolumeMounts                                []struct{ Name, MountPath, SubPath string }
		StartupProbe, ReadinessProbe, LivenessProbe struct{ Exec struct{ Command []string } }
	}
	Volumes []struct {
		Name      string
		ConfigMap *struct{ Name string }
	}
}

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestKubernetesAdmitsTheManifests(t *testing.T) {
	t.Parallel()
	kubectl := apiServer(t)
	run(t, kubectl("apply", "--kustomize", "kubernetes", "--validate=strict", "--warnings-as-errors")...)
	sets := strings.Fields(run(t, kubectl("get", "statefulsets", "-o", "name")...))
	if len(sets) < 2 {
		t.Fatalf("tenants are not spread over instances: %q", sets)
	}
	for _, set := range sets {
		t.Run(set, func(t *testing.T) {
			field := func(object, path string) string {
				return run(t, kubectl("get", object, "-o", "jsonpath={"+path+"}")...)
			}
			if replicas, modes := field(set, ".spec.replicas"), field(set, "..accessModes[*]"); replicas != "1" || modes != "ReadWriteOncePod" {
				t.Errorf("%s pods on a volume that is %s", replicas, modes)
			}
			_, name, _ := strings.Cut(set, "/")
			labels := field(set, ".spec.template.metadata.labels")
			if service, policy := field("service/"+name, ".spec.selector"), field("networkpolicy/"+name, ".spec.podSelector.matchLabels"); service != labels || policy != labels {
				t.Errorf("the pod has %s, but its service selects %s and its policy %s", labels, service, policy)
			}

			// The controller would add the claim.
			spec := strings.Replace(field(set, ".spec.template.spec"), `"volumes":[`, `"volumes":[{"name":"data","persistentVolumeClaim":{"claimName":"data"}},`, 1)
			create := func(spec string) (string, error) {
				return try(`{"apiVersion":"v1","kind":"Pod","metadata":{"name":"trial"},"spec":`+spec+`}`, kubectl("create", "--dry-run=server", "-f", "-")...)
			}
			if output, err := create(spec); err != nil {
				t.Errorf("the restricted level refuses the pod: %s", output)
			}
			if output, _ := create(strings.Replace(spec, `"runAsNonRoot":true`, `"runAsNonRoot":false`, 1)); !strings.Contains(output, `violates PodSecurity "restricted`) {
				t.Errorf("the restricted level is not enforced: %s", output)
			}
			t.Run("starts", func(t *testing.T) {
				startPod(t, fromJSON[pod](t, spec), func(name string) map[string]string {
					return fromJSON[map[string]string](t, field("configmap/"+name, ".data"))
				})
			})
		})
	}
}

// project fills a volume as the kubelet does: in a new folder, to which it turns the link ..data.
func project(t *testing.T, volume string, files map[string]string) {
	link, version := filepath.Join(volume, "..data"), ".."+rand.Text()
	for name, content := range files {
		write(t, volume, filepath.Join(version, name), content)
	}
	old, err := filepath.EvalSymlinks(link)
	require.NoError(t, errors.Join(os.Symlink(version, link+"_tmp"), os.Rename(link+"_tmp", link)))
	if err == nil {
		require.NoError(t, os.RemoveAll(old))
	}
}

func TestAChangeOfTenantsLeavesThePodsAlone(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("kubernetes")))
	sets := func() []string {
		documents := strings.Split(run(t, "kubectl", "kustomize", dir), "\n---\n")
		return slices.DeleteFunc(documents, func(d string) bool { return !strings.Contains(d, "kind: StatefulSet") })
	}
	before := sets()
	require.Len(t, before, 2)
	for _, name := range []string{"one/tenants.yaml", "two/tenants.yaml"} {
		write(t, dir, name, withJoiner(t, read(t, filepath.Join(dir, name))))
	}
	require.Equal(t, before, sets())
	write(t, dir, "one/kustomization.yaml", strings.Replace(read(t, "kubernetes/one/kustomization.yaml"), "=ada@", "=abe@", 1))
	require.NotEqual(t, before, sets(), "a changed variable needs a restart")
}

// startPod does with Docker what a kubelet would: the same variables, mounts, owners and probes.
func startPod(t *testing.T, p pod, configMap func(name string) map[string]string) {
	if p.EnableServiceLinks == nil || *p.EnableServiceLinks || p.SecurityContext.FSGroupChangePolicy != "OnRootMismatch" {
		t.Error("service links, or a kubelet that loosens the data root's modes, would stop the service")
	}
	c, dir := p.Containers[0], t.TempDir()
	argv := []string{"docker", "run", "--detach", "--pull=never", "--network=none", "--read-only", "--cap-drop=ALL", "--security-opt=no-new-privileges"}
	for name, value := range configMap(c.EnvFrom[0].ConfigMapRef.Name) {
		argv = append(argv, "--env", name+"="+value)
	}
	for _, variable := range c.Env {
		argv = append(argv, "--env", variable.Name+"="+variable.Value)
	}
	cert, key := selfsigned.New(time.Hour, "anteroom.example.test")
	volumes := map[string]map[string]string{
		"secrets": {"human.secret": newSecret(), "agent.secret": newSecret(), "health.secret": newSecret()},
		"tls":     {"tls.crt": string(cert), "tls.key": string(key)},
	}
	for _, volume := range p.Volumes {
		if volume.ConfigMap != nil {
			volumes[volume.Name] = configMap(volume.ConfigMap.Name)
		}
	}
	for volume, files := range volumes {
		project(t, filepath.Join(dir, volume), files)
		for name := range files {
			run(t, "ln", "-s", "..data/"+name, filepath.Join(dir, volume, name))
		}
	}
	run(t, "install", "-d", "-m", "2775", "-g", "65532", dir+"/data", dir+"/data/lost+found")
	for _, mount := range c.VolumeMounts {
		argv = append(argv, "--volume", filepath.Join(dir, mount.Name, mount.SubPath)+":"+mount.MountPath)
	}
	id := run(t, append(argv, image(t))...)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(run(t, "docker", "logs", id))
		}
		run(t, "docker", "rm", "--force", id)
	})
	for _, probe := range [][]string{c.StartupProbe.Exec.Command, c.ReadinessProbe.Exec.Command, c.LivenessProbe.Exec.Command} {
		eventually(t, "ok", slices.Concat([]string{"docker", "exec", id}, probe)...)
	}

	// The command starts first, as the kubelet takes a while to bring a change.
	reloaded := make(chan string)
	go func() {
		output, err := try("", "docker", "exec", id, "anteroom", "reload", "--wait", "3m")
		reloaded <- fmt.Sprint(output, err)
	}()
	eventually(t, "maintenance.preview_reload", "docker", "logs", id)
	project(t, filepath.Join(dir, "tenants"), map[string]string{"tenants.yaml": withJoiner(t, volumes["tenants"]["tenants.yaml"])})
	require.Contains(t, <-reloaded, joinerAdded)

	run(t, "docker", "restart", id)
	eventually(t, "ok", slices.Concat([]string{"docker", "exec", id}, c.StartupProbe.Exec.Command)...)
}
