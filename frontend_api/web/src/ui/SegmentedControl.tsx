interface SegmentedControlProps<T> {
  label: string;
  /** Pairs of value and label. */
  options: readonly (readonly [T, string])[];
  value: T | undefined;
  onChange: (value: T) => void;
}

/** One of a few choices, all in view. */
export function SegmentedControl<T>({ label, options, value, onChange }: SegmentedControlProps<T>) {
  return (
    <div class="segmented-control" role="group" aria-label={label}>
      {options.map(([choice, text]) => (
        <button type="button" aria-pressed={choice === value} onClick={() => onChange(choice)}>
          {text}
        </button>
      ))}
    </div>
  );
}
