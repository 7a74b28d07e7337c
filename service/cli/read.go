package cli

import (
	"context"
	"encoding/base64"
	"io"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"anteroom/service/api"
	"anteroom/service/client"
	"anteroom/service/internal/text/opaque"
)

func (a *app) readCommand() *cobra.Command {
	var (
		c      connection
		filter client.FileFilter
	)
	command := &cobra.Command{
		Use:   "read [PATH]",
		Short: "Print an accepted file, or list the accepted files",
		Long: `Prints the accepted file at PATH, byte for byte. On a terminal, control
characters are spelled out, and a file that is not text is only described.
Without PATH, lists the files that the token can read.`,
		Example: `  anteroom read
  anteroom read docs/onboarding.md`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, args []string) error {
			if len(args) == 1 && filter.Project != "" {
				return misuse("--project narrows the list; a PATH starts at the top of the repository and needs none")
			}
			s, err := a.open(command.Context(), &c, filter.Project)
			if err != nil {
				return err
			}
			if len(args) == 0 {
				return a.listFiles(command.Context(), s, filter)
			}
			return a.printFile(command.Context(), s, strings.TrimPrefix(args[0], "./"), filter.Revision)
		},
	}
	c.addFlags(command)
	command.Flags().StringVar(&filter.Project, "project", "", "list only the files of the project `ID`")
	command.Flags().StringVar(&filter.Revision, "revision", "", "read as of an earlier accepted `COMMIT`")
	return command
}

func (a *app) listFiles(ctx context.Context, s *session, filter client.FileFilter) error {
	list, err := s.AllFiles(ctx, filter)
	if err != nil {
		return err
	}
	return a.report(list, func() {
		a.warnIfStale(list.Snapshot)
		for _, file := range list.Files {
			if a.printf("%s\n", file.Path); file.Recalled != "" {
				a.warnf("%s is recalled", file.Path)
			}
		}
	})
}

func (a *app) printFile(ctx context.Context, s *session, path, revision string) error {
	for segment := range strings.SplitSeq(path, "/") {
		if segment == "" || segment == "." || segment == ".." {
			return misuse("%q is not the path of a file in the repository", path).withHint(`"anteroom read" lists them.`)
		}
	}
	document, err := s.Read(ctx, path, revision)
	if err != nil {
		return failed("%s: %w", path, err)
	}
	if document.Recall != "" {
		a.warnf("this version of %s is recalled, so agents are not served it; \"anteroom recall\" says why", path)
	}
	text := string(document.Content)
	if a.json {
		file := struct {
			api.Snapshot
			Path          string  `json:"path"`
			Blob          string  `json:"blob"`
			Content       *string `json:"content,omitempty"`
			ContentBase64 string  `json:"content_base64,omitempty"`
		}{Snapshot: document.Snapshot, Path: path, Blob: document.Blob, Content: &text}
		if !utf8.ValidString(text) {
			file.Content, file.ContentBase64 = nil, base64.StdEncoding.EncodeToString(document.Content)
		}
		return writeJSON(a.stdout, file)
	}
	a.warnIfStale(document.Snapshot)
	if isTerminal(a.stdout) {
		if opaque.Is(document.Content) && !opaque.IsLegible(document.Content) {
			return failed("%s is not text: %s", path, opaque.Summary(opaque.Describe(path, document.Content))).withHint("Redirect the output to a file.")
		}
		text = escapeLines(text)
	}
	_, err = io.WriteString(a.stdout, text)
	return err
}
