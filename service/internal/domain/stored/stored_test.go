package stored_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

const (
	apiPackage = "anteroom/service/api"
	tableType  = "anteroom/service/internal/git/gitstore.Table"
)

// A use is a type as one file spells it.
type use struct {
	expr    ast.Expr
	pkg     string
	imports map[string]string
}

// name gives an identifier with its package's path, and "" for any other node.
func (u use) name(n ast.Node) string {
	switch n := n.(type) {
	case *ast.Ident:
		return u.pkg + "." + n.Name
	case *ast.SelectorExpr:
		if from, ok := n.X.(*ast.Ident); ok {
			return u.imports[from.Name] + "." + n.Sel.Name
		}
	}
	return ""
}

// source is the declared types of the folder service, and what its tables store.
type source struct {
	types  map[string]use
	stored []use
}

func read(t *testing.T, service fs.FS) source {
	s := source{types: map[string]use{}}
	require.NoError(t, fs.WalkDir(service, ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		text, err := fs.ReadFile(service, name)
		require.NoError(t, err)
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		require.NoError(t, err)
		here := use{pkg: "anteroom/service/" + path.Dir(name), imports: map[string]string{}}
		for _, spec := range file.Imports {
			imported := strings.Trim(spec.Path.Value, `"`)
			if here.imports[path.Base(imported)] = imported; spec.Name != nil {
				here.imports[spec.Name.Name] = imported
			}
		}
		ast.PreorderStack(file, nil, func(n ast.Node, stack []ast.Node) bool {
			switch n := n.(type) {
			case *ast.TypeSpec:
				if len(stack) == 2 { // not inside a function
					s.types[here.name(n.Name)] = use{n.Type, here.pkg, here.imports}
				}
			case *ast.IndexExpr:
				if here.name(n.X) == tableType {
					s.stored = append(s.stored, use{n.Index, here.pkg, here.imports})
				}
			}
			return true
		})
		return nil
	}))
	return s
}

// apiStructs lists the ways from a stored type to a struct of package api.
func (s source) apiStructs() (found []string) {
	seen := map[string]bool{}
	var follow func(u use, way string)
	follow = func(u use, way string) {
		ast.Inspect(u.expr, func(n ast.Node) bool {
			switch n := n.(type) {
			case *ast.StructType:
				if u.pkg == apiPackage {
					found = append(found, strings.TrimSpace(way))
					return false
				}
			case *ast.Field:
				unexported := len(n.Names) == 1 && !n.Names[0].IsExported()
				if !unexported && (n.Tag == nil || !strings.Contains(n.Tag.Value, `json:"-"`)) {
					follow(use{n.Type, u.pkg, u.imports}, way)
				}
				return false
			case *ast.Ident, *ast.SelectorExpr:
				if name := u.name(n); s.types[name].expr != nil && !seen[name] {
					seen[name] = true
					follow(s.types[name], way+" "+path.Base(name))
				}
				return false
			}
			return true
		})
	}
	for _, u := range s.stored {
		follow(u, "")
	}
	return found
}

func TestNoRecordHoldsAStructOfPackageAPI(t *testing.T) {
	s := read(t, os.DirFS("../../.."))
	require.GreaterOrEqual(t, len(s.stored), 13, "the tables were not found")
	require.Empty(t, s.apiStructs(), "give the record a type of its own")
}

func TestAStructOfPackageAPIIsFoundAtAnyDepth(t *testing.T) {
	for field, want := range map[string][]string{
		"State wire.State":           nil,
		"Next *record":               nil,
		"by wire.Actor":              nil,
		"By wire.Actor `json:\"-\"`": nil,
		"wire.Actor":                 {"a.record api.Actor"},
		"By map[string][]*wire.List": {"a.record api.List api.Actor"},
		"By struct{ In b.Inner }":    {"a.record b.Inner api.Actor"},
	} {
		s := read(t, fstest.MapFS{
			"api/api.go": {Data: []byte(`package api; type State string; type Actor struct{}; type List []Actor`)},
			"b/b.go":     {Data: []byte(`package b; import "anteroom/service/api"; type Inner api.Actor`)},
			"a/a.go": {Data: []byte(`package a; import (wire "anteroom/service/api"; "anteroom/service/b"; "anteroom/service/internal/git/gitstore")
				const records gitstore.Table[record] = "a"; type record struct{ ` + field + ` }`)},
		})
		require.Equal(t, want, s.apiStructs(), field)
	}
}
