package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"anteroom/service/api"
)

func (a *app) searchCommand() *cobra.Command {
	var (
		c       connection
		project string
		limit   int
	)
	command := &cobra.Command{
		Use:   "search WORD...",
		Short: "Search the accepted files",
		Long: `Lists the accepted files that best match some keywords or a question, each with the
passage that fits best. Case, accents and English endings do not matter. Words in
double quotes, which the shell must pass on, have to be there in that order.`,
		Example: `  anteroom search how do I rotate the signing key
  anteroom search '"connection reset by peer"'`,
		Args:              cobra.MinimumNArgs(1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(command *cobra.Command, words []string) error {
			if limit < 1 {
				return misuse("--limit must be 1 or more")
			}
			s, err := a.open(command.Context(), &c, project)
			if err != nil {
				return err
			}
			found, err := s.Search(command.Context(), strings.Join(words, " "), project, api.Page{Limit: limit})
			if err != nil {
				return err
			}
			return a.report(found, func() { a.printResults(found) })
		},
	}
	c.addFlags(command)
	command.Flags().StringVar(&project, "project", "", "search only the project `ID`")
	command.Flags().IntVar(&limit, "limit", 10, "list at most `N` files")
	return command
}

func (a *app) printResults(found api.SearchResults) {
	a.warnIfStale(found.Snapshot)
	if len(found.Results) == 0 {
		a.printf("Nothing found.\n")
	} else if found.Partial {
		a.warnf("no file matches the whole query; these match a part")
	}
	for _, result := range found.Results {
		a.printf("%s\n", strings.TrimSpace(fmt.Sprintf("%s:%d  %s", result.Path, result.Line, result.Heading)))
		if result.Recalled != "" {
			a.printIndented("(recalled: agents are not served this version)")
		}
		a.printIndented(result.Snippet)
	}
}
