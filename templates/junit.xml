<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="{{ name }}" tests="{{ cases.len() }}" failures="{{ Self::count(cases, "failure") }}" errors="0" skipped="{{ Self::count(cases, "skipped") }}">
{%- for case in cases %}
    <testcase classname="{{ name }}" name="{{ case.name }}" time="{{ "{:.3}"|format(case.seconds) }}">
{%- for remark in case.result.iter().chain(case.earlier_failures.iter()) %}
      <{{ remark.element }} type="job" message="{{ remark.message }}">{{ remark.text }}</{{ remark.element }}>
{%- endfor %}
{%- if !case.output.is_empty() %}
      <system-out>{{ case.output }}</system-out>
{%- endif %}
    </testcase>
{%- endfor %}
  </testsuite>
</testsuites>

