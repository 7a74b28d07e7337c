package main

import (
	"cmp"
	"crypto/ed25519"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"anteroom/deploy/evidence/receipt"
)

func verifyCommand() *cobra.Command {
	var keyFile, digest string
	command := &cobra.Command{
		Use:   "verify RECEIPT",
		Short: "Check a receipt and the files beside it, offline",
		Long: `Checks the signature, every file that the receipt lists, and that the statement
and the SBOM are about the same image. RECEIPT is receipt.json, or its folder.
It exits 0 only if all that holds and nine claims passed.`,
		Args: cobra.ExactArgs(1),
		RunE: func(command *cobra.Command, args []string) (err error) {
			var signer ed25519.PublicKey
			if command.Flags().Changed("key") {
				if signer, err = receipt.ReadPublicKey(keyFile); err != nil {
					return fmt.Errorf("--key: %w", err)
				}
			}
			path := args[0]
			if info, err := os.Stat(path); err == nil && info.IsDir() {
				path = filepath.Join(path, receipt.ReceiptFile)
			}
			r, err := receipt.Verify(path, signer)
			if err != nil {
				return runError{err}
			}
			if command.Flags().Changed("digest") && (digest == "" || digest != r.Subject.Digest && !slices.Contains(r.Subject.RepoDigests, digest)) {
				return runError{fmt.Errorf("the receipt is about %q, not %q", cmp.Or(r.Subject.Digest, r.Subject.URL), digest)}
			}
			lastLine := "Signed by key " + receipt.Fingerprint(r.Signature.PublicKey)
			if signer == nil {
				lastLine += ", which came with the receipt. Give --key to check who signed it."
			}
			return report(command, r, lastLine)
		},
	}
	command.Flags().StringVar(&keyFile, "key", "", "require the signer whose public key is in `FILE`")
	command.Flags().StringVar(&digest, "digest", "", "require the image with this id, or this NAME@`DIGEST` in a registry")
	return command
}

// report prints each claim, with the checks that kept it from passing, and fails unless all passed.
func report(command *cobra.Command, r *receipt.Receipt, lastLine string) error {
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		if err := json.NewEncoder(os.Stdout).Encode(r); err != nil {
			return err
		}
		return requireAllPassed(r)
	}
	fmt.Printf("%q, revision %q\n", cmp.Or(r.Subject.Digest, r.Subject.URL, r.Subject.Image), r.Subject.Revision)
	for _, claim := range r.Claims {
		fmt.Printf("%-8s %-16s %s\n", claim.State, claim.ID, claim.Title)
		for _, check := range claim.Observed {
			if check.State != receipt.Passed {
				fmt.Printf("  %v\n", check)
			}
		}
	}
	fmt.Println(lastLine)
	return requireAllPassed(r)
}
