package checkout

import (
	"io/fs"
	"os"
	"strings"
)

// homeRecords is where a person's home has the private folder, with the lock inside.
// At the top, every folder below the home would find them.
const homeRecords = ".agents/" + privateFolder

// tree is a folder's os.Root. It takes the records by the names that they have in a
// checkout, so that nothing else needs to know where a home keeps them.
type tree struct {
	os   *os.Root
	home bool
}

// real returns where a name is on the disk.
func (t *tree) real(name string) string {
	if t.home && name == LockName {
		return homeRecords + "/" + LockName
	} else if rest, ok := strings.CutPrefix(name, privateFolder); t.home && ok && (rest == "" || rest[0] == '/') {
		return homeRecords + rest
	}
	return name
}

func (t *tree) Name() string { return t.os.Name() }
func (t *tree) Close() error { return t.os.Close() }

func (t *tree) Lstat(name string) (fs.FileInfo, error)    { return t.os.Lstat(t.real(name)) }
func (t *tree) Open(name string) (*os.File, error)        { return t.os.Open(t.real(name)) }
func (t *tree) Chmod(name string, mode fs.FileMode) error { return t.os.Chmod(t.real(name), mode) }
func (t *tree) Mkdir(name string, mode fs.FileMode) error { return t.os.Mkdir(t.real(name), mode) }
func (t *tree) MkdirAll(name string, mode fs.FileMode) error {
	return t.os.MkdirAll(t.real(name), mode)
}
func (t *tree) Remove(name string) error     { return t.os.Remove(t.real(name)) }
func (t *tree) RemoveAll(name string) error  { return t.os.RemoveAll(t.real(name)) }
func (t *tree) Rename(from, to string) error { return t.os.Rename(t.real(from), t.real(to)) }
func (t *tree) Link(from, to string) error   { return t.os.Link(t.real(from), t.real(to)) }

func (t *tree) OpenFile(name string, flag int, mode fs.FileMode) (*os.File, error) {
	return t.os.OpenFile(t.real(name), flag, mode)
}

func (t *tree) FS() fs.FS { return treeFS{t} }

type treeFS struct{ t *tree }

func (f treeFS) Open(name string) (fs.File, error)     { return f.t.os.FS().Open(f.t.real(name)) }
func (f treeFS) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.t.os.FS(), f.t.real(name)) }
