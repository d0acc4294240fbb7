import { type ComponentChildren, createContext } from "preact";
import { useContext, useId, useState } from "preact/hooks";
import { ApiError, errorMessage } from "../api/client";

const FieldErrors = createContext<Record<string, string>>({});

interface FormProps {
  submit: string;
  danger?: boolean;
  /** Gets each named input's text by its name. An `ApiError` shows beside the field that it names. */
  onSubmit: (text: (name: string) => string) => Promise<unknown>;
  onCancel?: () => void;
  children?: ComponentChildren;
}

export function Form({ submit, danger, onSubmit, onCancel, children }: FormProps) {
  const [errors, setErrors] = useState<Record<string, string>>({});
  const [formError, setFormError] = useState("");
  const [busy, setBusy] = useState(false);

  async function send(form: HTMLFormElement) {
    const data = new FormData(form);
    setBusy(true);
    setErrors({});
    setFormError("");
    try {
      await onSubmit((name) => String(data.get(name) ?? ""));
    } catch (error) {
      const fieldErrors = error instanceof ApiError ? error.problem.errors : [];
      const inputs = fieldErrors.map((each) => form.elements.namedItem(each.field));
      setErrors(Object.fromEntries(fieldErrors.map((each) => [each.field, each.message])));
      if (!inputs.length || inputs.includes(null)) setFormError(errorMessage(error));
      if (inputs[0] instanceof HTMLElement) inputs[0].focus();
    }
    setBusy(false);
  }

  return (
    <form
      onSubmit={(event) => {
        event.preventDefault();
        if (!busy) void send(event.currentTarget);
      }}
    >
      <FieldErrors.Provider value={errors}>{children}</FieldErrors.Provider>
      {formError && (
        <p class="error" role="alert">
          {formError}
        </p>
      )}
      <div class="actions">
        {onCancel && (
          <button type="button" onClick={onCancel}>
            Cancel
          </button>
        )}
        <button class={danger ? "danger" : "primary"} aria-busy={busy}>
          {submit}
        </button>
      </div>
    </form>
  );
}

interface FieldProps {
  name: string;
  label: string;
  initial?: string | number | null;
  hint?: string;
  type?: "text" | "email" | "password" | "number" | "date" | "time";
  optional?: boolean;
  autocomplete?: string;
  /** Makes it a select: pairs of value and label. */
  options?: (readonly [string, string])[];
}

export function Field({ name, label, initial, hint, type, optional, autocomplete, options }: FieldProps) {
  const id = useId();
  const error = useContext(FieldErrors)[name];
  const [value, setValue] = useState(String(initial ?? options?.[0]?.[0] ?? ""));
  const shared = { id, name, value, "aria-invalid": !!error, "aria-describedby": `${id}-note` };
  return (
    <div class="field">
      <label for={id}>{label}</label>
      {options ? (
        <select {...shared} onChange={(event) => setValue(event.currentTarget.value)}>
          {options.map(([choice, text]) => (
            <option value={choice}>{text}</option>
          ))}
        </select>
      ) : (
        <input
          {...shared}
          type={(type ?? "text") as "text"}
          step="any"
          required={!optional}
          autocomplete={autocomplete ?? "off"}
          onInput={(event) => setValue(event.currentTarget.value)}
        />
      )}
      <small id={`${id}-note`} class={error ? "error" : "muted"}>
        {error ? error[0]!.toUpperCase() + error.slice(1) : hint}
      </small>
    </div>
  );
}
