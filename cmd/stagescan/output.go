package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/stagescan/stagescan/internal/place"
)

// outputFlags are --format and --output-file, which every command that prints a result has.
type outputFlags struct {
	format formatValue
	file   string
}

// register declares the flags. The first format is the default.
func (f *outputFlags) register(cmd *cobra.Command, formats ...string) { f.declare(cmd, "", formats) }

func (f *outputFlags) declare(cmd *cobra.Command, fileShorthand string, formats []string) {
	f.format.choiceValue = choiceValue{formats[0], formats}
	cmd.Flags().Var(&f.format, "format", "what to print; unless given, the extension of --output-file implies it")
	cmd.Flags().StringVarP(&f.file, "output-file", fileShorthand, "", "write to this local `file` instead of standard output")
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(formats, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	// A slip in the file's name should show before a long scan or a prune, and not after it.
	cmd.PreRunE = func(*cobra.Command, []string) error { return badInput(f.checkFile()) }
}

// formatValue is the value of --format.
type formatValue struct {
	choiceValue
	given bool
}

// Set takes "text" and "table" as one format, since commands call their plain output by either name.
func (v *formatValue) Set(text string) error {
	v.given = true
	plain := []string{"text", "table"}
	if slices.Contains(plain, strings.ToLower(strings.TrimSpace(text))) && slices.Contains(plain, v.choices[0]) {
		text = v.choices[0]
	}
	return v.choiceValue.Set(text)
}

var formatOfExtension = map[string]string{".json": "json", ".html": "html", ".htm": "html", ".md": "markdown", ".csv": "csv"}

// chosen returns the format that was asked for, else the one that the file's extension implies.
func (f *outputFlags) chosen() string {
	implied := formatOfExtension[strings.ToLower(filepath.Ext(f.file))]
	if !f.format.given && slices.Contains(f.format.choices, implied) {
		return implied
	}
	return f.format.chosen
}

// toFile reports whether the result goes to a file, and not to standard output.
func (f *outputFlags) toFile() bool { return f.file != "" && f.file != "-" }

func (f *outputFlags) checkFile() error {
	if !f.toFile() {
		return nil
	}
	if place.HasScheme(f.file) {
		return fmt.Errorf("--output-file %s: give a local path, and no URL", place.Redact(f.file))
	}
	if info, err := os.Stat(f.file); err == nil && info.IsDir() {
		return fmt.Errorf("--output-file %s is a folder", f.file)
	}
	if _, err := os.Stat(filepath.Dir(f.file)); err != nil {
		return fmt.Errorf("--output-file %s: %w", f.file, err)
	}
	return nil
}

// write renders to the file, or to standard output. The file is replaced whole
// or not at all, so that a failure leaves yesterday's in place.
func (f *outputFlags) write(cmd *cobra.Command, render func(io.Writer) error) error {
	if !f.toFile() {
		return render(cmd.OutOrStdout())
	}
	unwritable := func(err error) error {
		if err == nil {
			return nil
		}
		return badInput(fmt.Errorf("write %s: %w", f.file, err))
	}
	file, publish, discard, err := createOutput(f.file)
	if err != nil {
		return unwritable(err)
	}
	defer func() { _ = discard() }() // it does nothing once the file is published
	buffered := bufio.NewWriter(file)
	renderErr := render(buffered)
	// The buffer remembers a failed write, which tells a full disk from a failure of the command itself.
	if err := buffered.Flush(); err != nil {
		return unwritable(err)
	}
	if renderErr != nil {
		return renderErr
	}
	return unwritable(publish())
}

// createOutput opens what will become the file at path. It keeps the
// permissions of a file that is there, and any link that leads to it.
func createOutput(path string) (w io.Writer, publish, discard func() error, err error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		device, err := os.OpenFile(path, os.O_WRONLY, 0) // a pipe or a device, such as /dev/stdout
		return device, device.Close, device.Close, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return nil, nil, nil, err
	}
	return pending, pending.CloseAtomicallyReplace, pending.Cleanup, nil
}

// print writes a command's result as JSON, or as the lines that text gives.
func (f *outputFlags) print(cmd *cobra.Command, result any, text func(*linePrinter)) error {
	return f.write(cmd, func(w io.Writer) error {
		if f.chosen() == "json" {
			encoder := json.NewEncoder(w)
			encoder.SetIndent("", "  ")
			return encoder.Encode(result)
		}
		var p linePrinter
		text(&p)
		_, err := io.WriteString(w, p.String())
		return err
	})
}
