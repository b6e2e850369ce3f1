package main

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"
)

// exportLastResult is the SQL that writes the result of the statement before it to a
// file, with an object on each line. The JSON mode of DuckDB's shell is of no use
// here: it puts every sum and decimal in quotes, and prints an array for each statement.
func exportLastResult(path string) string {
	return "COPY (FROM _) TO '" + strings.ReplaceAll(path, "'", "''") + "' (FORMAT json);\n"
}

// stringOrNonNumber matches whole strings too, so that the words within them are passed over.
var stringOrNonNumber = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|-?(?:NaN|Infinity)`)

// joinRows makes one array of the lines that DuckDB exported.
// NaN and infinity, which a division by zero gives and JSON lacks, become null.
func joinRows(w io.Writer, rows io.Reader) error {
	in, out := bufio.NewReader(rows), bufio.NewWriter(w)
	_ = out.WriteByte('[') // Flush returns the first error
	for separator := ""; ; separator = ",\n" {
		row, err := in.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			_, _ = out.WriteString("]\n")
			return out.Flush()
		}
		if err != nil {
			return err
		}
		_, _ = out.WriteString(separator)
		_, _ = out.Write(nullNonNumbers(bytes.TrimSpace(row)))
	}
}

func nullNonNumbers(row []byte) []byte {
	if !bytes.Contains(row, []byte("NaN")) && !bytes.Contains(row, []byte("Infinity")) {
		return row // as nearly all are, and the search below is slow
	}
	return stringOrNonNumber.ReplaceAllFunc(row, func(token []byte) []byte {
		if token[0] == '"' {
			return token
		}
		return []byte("null")
	})
}
