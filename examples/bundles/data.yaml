# MCP Scripts in Python, Go and Bash.
mcp-scripts:
  statistics:
    description: Give the mean, median and standard deviation of numbers.
    inputs:
      numbers:
        { type: array, items: { type: number }, required: true, description: At least one number. }
    py: |
      import statistics
      numbers = inputs["numbers"]
      print(json.dumps({
          "mean": statistics.fmean(numbers),
          "median": statistics.median(numbers),
          "deviation": statistics.pstdev(numbers),
      }))

  sha256:
    description: Give the SHA-256 checksum of a text.
    inputs:
      text: { type: string, required: true, description: The text. }
    go: |
      import "crypto/sha256"
      fmt.Printf("\"%x\"", sha256.Sum256([]byte(inputs["text"].(string))))

  current-time:
    description: Tell the date and time in a time zone.
    inputs:
      zone: { type: string, default: UTC, description: "A name such as Europe/Lisbon." }
    run: |
      if [[ ! "$INPUT_ZONE" =~ ^[A-Za-z0-9_+/-]+$ || ! -f "/usr/share/zoneinfo/$INPUT_ZONE" ]] && [[ "$INPUT_ZONE" != UTC ]]; then
        echo "There is no such time zone." >&2
        exit 1
      fi
      TZ="$INPUT_ZONE" date '+{"time": "%Y-%m-%dT%H:%M:%S%z"}'
