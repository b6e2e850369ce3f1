// The scripts that are checked are those that tsconfig.json names. tsc knows the browser's globals, so it finds undefined names.
const { files } = require("./tsconfig.json");
const { configs } = require("@eslint/js");

module.exports = [
  {
    files: files.filter((file) => file.endsWith(".js")).map((file) => file.replace("../", "")),
    languageOptions: { sourceType: "script" },
    rules: { ...configs.recommended.rules, "no-undef": "off", eqeqeq: ["error", "smart"], "prefer-const": "error" },
  },
];
